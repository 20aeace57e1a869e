// The report's style sheet.
#pragma once

#include "report/html.hpp"

namespace convoy::detail {

inline constexpr Html::Verbatim kReportStyle(R"css(
/* Blue and orange stay apart for colour-blind readers. */
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --rule: #e2e5ea; --text: #1a1f29; --faint: #5f6878;
  --blue: 37 99 220; --orange: 200 80 10;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101318; --card: #191d25; --rule: #2c323e; --text: #e8ebf0; --faint: #9aa4b5;
    --blue: 96 155 255; --orange: 250 150 75;
  }
}

* { box-sizing: border-box; }
body {
  max-width: 1180px; margin: 0 auto; padding: 40px clamp(10px, 3vw, 24px);
  background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
h1, h2, h3, p, dl, dd, figure, pre { margin: 0; }
h1 { font-size: 28px; line-height: 1.25; letter-spacing: -.02em; }
h2 { margin-bottom: 12px; font-size: 17px; }
h3 { font-size: 13px; font-weight: 600; }
dt, summary, .note, header p { color: var(--faint); }
summary { padding-top: 12px; font-size: 13px; cursor: pointer; }
pre { font: 13px/1.6 ui-monospace, monospace; white-space: pre-wrap; }
section, .headline > div {
  min-width: 0; padding: 18px clamp(12px, 3vw, 22px);
  background: var(--card); border: 1px solid var(--rule); border-radius: 10px;
}
main { display: flex; flex-direction: column; gap: 16px; margin-top: 22px; }
.abreast { display: flex; flex-wrap: wrap; gap: 16px; }
.abreast > * { flex: 1 1 auto; }
.note { margin: -10px 0 14px; font-size: 13px; }
.warning {
  margin-bottom: 14px; padding: 8px 12px; border-radius: 6px; background: rgb(var(--orange) / .15);
}
.name { display: block; overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.path { direction: rtl; text-align: left; }
.guess { color: rgb(var(--orange)); }
.scroll { overflow-x: auto; }

.headline { display: grid; grid-template-columns: repeat(4, 1fr); gap: 16px; }
.headline > div { display: flex; flex-direction: column; justify-content: space-between; }
.headline dt { font-size: 13px; }
.headline dd { font-size: clamp(19px, 2.6vw, 32px); font-weight: 600; letter-spacing: -.02em; }
.headline .lead { border-color: rgb(var(--blue)); color: rgb(var(--blue)); }
.facts { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: 5px 24px; }
.facts dd { grid-column: 2; white-space: pre-wrap; }

.charts {
  display: grid; gap: 16px 32px;
  grid-template-columns: repeat(auto-fit, minmax(min(360px, 100%), 1fr));
}
.chart figcaption { display: flex; flex-wrap: wrap; gap: 0 14px; font-size: 13px; }
.chart b { margin-right: auto; font-weight: 600; }
.chart i { display: inline-block; width: 16px; margin: 0 6px 4px 0; border-top: 2px solid; }
.chart i.reference { border-top-style: dashed; }
.chart > div { padding: 16px 16px 44px; font-size: 12px; }
.chart > div > svg { display: block; width: 100%; height: 230px; }
.chart svg { overflow: visible; }
.chart line { stroke: var(--rule); shape-rendering: crispEdges; }
.chart text { fill: var(--faint); }
.chart .x { text-anchor: middle; }
.chart .y { text-anchor: end; }
.chart path {
  fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round;
  vector-effect: non-scaling-stroke;
}
.chart path.reference { stroke-width: 1.5; stroke-dasharray: 5 4; }
.chart circle { fill: currentColor; }
.primary { color: rgb(var(--blue)); }
.secondary { color: rgb(var(--orange)); }
.reference { color: var(--faint); }
.cloud { fill-opacity: .45; }
.scatter { width: 480px; max-width: 100%; margin: auto; }
.scatter .chart > div > svg { height: min(410px, 70vw); }

table { font-size: 13px; overflow-wrap: normal; }
th { font-weight: 400; }
.list { width: 100%; border-collapse: collapse; }
.list thead { color: var(--faint); }
.list tr > * { padding: 6px 0 6px 14px; border-bottom: 1px solid var(--rule); }
.list tr > :first-child { padding-left: 0; }
.list th { text-align: left; }
.list td { text-align: right; white-space: nowrap; }
.list .name { max-width: min(150px, 24vw); }
.wrapping tr > :is(th, td) { min-width: 6em; white-space: normal; overflow-wrap: anywhere; }
.bar {
  display: inline-block; width: 40px; height: 6px; margin: 0 0 1px 8px; border-radius: 3px;
  background: linear-gradient(90deg, rgb(var(--blue)) var(--share), var(--rule) 0);
}

.matrix { margin: auto; border-spacing: 2px; --cell: clamp(38px, 200px / var(--classes), 80px); }
.matrix td {
  min-width: var(--cell); height: calc(var(--cell) * .8); border-radius: 4px; text-align: center;
}
.matrix .right { background: rgb(var(--blue) / calc(.08 + var(--shade) / 2)); font-weight: 600; }
.matrix .wrong { background: rgb(var(--orange) / calc(.08 + var(--shade) / 2)); }
.matrix .none { background: var(--page); color: var(--faint); font-size: 11px; }
.matrix [scope=row] {
  position: sticky; left: 0; padding-right: 8px; background: var(--card); text-align: right;
}
.matrix .name { max-inline-size: min(130px, 24vw); margin-left: auto; }
.matrix [scope=col] { padding-bottom: 4px; vertical-align: bottom; }
.upright .name {
  margin: auto; writing-mode: vertical-rl; text-orientation: sideways; rotate: 180deg;
}

img { display: block; max-width: 100%; height: auto; }
.enlarged { image-rendering: pixelated; }
.cards {
  display: grid; grid-template-columns: repeat(auto-fill, 160px); gap: 20px;
  justify-content: space-between; font-size: 13px;
}
.abreast > :has(.cards, .wrapping) { flex-basis: 400px; }
.frame { aspect-ratio: 1; overflow: hidden; background: var(--page); }
.frame + .frame { margin-top: 4px; }
.frame img { width: 100%; height: 100%; object-fit: contain; }
.cards dl { display: grid; grid-template-columns: max-content 1fr; gap: 0 8px; margin-top: 6px; }
.cards dd {
  display: -webkit-box; overflow: hidden; -webkit-box-orient: vertical; -webkit-line-clamp: 3;
}
.cards .name { color: var(--faint); font-size: 12px; }
.comparison + .comparison { margin-top: 18px; }
.comparison > div { display: flex; gap: 12px; margin-top: 6px; }
.comparison figure { min-width: 90px; }
/* A caption wraps under its picture, and never widens the figure. */
.comparison figcaption {
  width: 0; min-width: 100%; padding-top: 3px; color: var(--faint); font-size: 13px;
}

@media (max-width: 700px) {
  body { padding-top: 20px; }
  .headline { grid-template-columns: 1fr 1fr; gap: 10px; }
  .bar { display: none; }
  table { font-size: 12px; }
  .list tr > * { padding-left: 8px; }
  .list .name, .matrix .name { max-inline-size: 19vw; }
  .matrix { border-spacing: 1px; --cell: clamp(22px, 160px / var(--classes), 80px); }
  .cards { grid-template-columns: repeat(auto-fill, minmax(130px, 1fr)); gap: 16px 10px; }
  .comparison > div { display: grid; grid-template-columns: 1fr 1fr; gap: 8px; }
}
@media print {
  body { print-color-adjust: exact; }
  figure, tr, .comparison { break-inside: avoid; }
}
)css");

}  // namespace convoy::detail
