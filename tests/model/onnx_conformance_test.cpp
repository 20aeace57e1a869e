// ONNX's own test cases, from Debian's libonnx-testdata 1.12 or from $ONNX_TESTDATA.
#include <algorithm>
#include <set>

#include "base/errors.hpp"
#include "convoy/model.hpp"
#include "onnx/elements.hpp"
#include "onnx/import/import.hpp"
#include "onnx/import/interpreter.hpp"
#include "onnx/read_tensor.hpp"
#include "support/testing.hpp"

namespace convoy::test {
namespace {

namespace onnx = detail::onnx;
using detail::Path;
using onnx::ElementType;
using namespace onnx::importing;

struct ConformanceCase {
  explicit ConformanceCase(const Path& folder)
      : folder(folder), file(onnx::read_onnx(folder / "model.onnx")) {}

  /// Empty for a type that no tensor holds, such as a sequence.
  [[nodiscard]] onnx::Array array(std::string_view kind, size_t index) const {
    const onnx::Port& port = (kind == "input" ? file.inputs : file.outputs).at(index);
    if (element_bytes(port.type) == 0) return {};
    const Path path = folder / "test_data_set_0" / fmt::format("{}_{}.pb", kind, index);
    onnx::Array stored = TensorReader(folder).read(detail::read_file(path)).array;
    // NumPy had no bfloat16, so the cases hold its bits as integers.
    if (port.type == ElementType::bf16) stored.type = port.type;
    return stored;
  }

  [[nodiscard]] std::optional<onnx::Array> input_named(const std::string& name) const {
    const auto found = std::ranges::find(file.inputs, name, &onnx::Port::name);
    if (found == file.inputs.end()) return {};
    return array("input", found - file.inputs.begin());
  }

  Path folder;
  onnx::File file;
};

/// Floats go in or come out, beside nothing but indices, sizes and truth values.
bool is_floating_point(const onnx::File& file) {
  std::set<ElementType> types;
  for (const onnx::Port& port : file.inputs) types.insert(port.type);
  for (const onnx::Port& port : file.outputs) types.insert(port.type);
  for (const ElementType beside : {ElementType::i32, ElementType::i64, ElementType::boolean})
    types.erase(beside);
  return !types.empty() && std::ranges::all_of(types, is_floating);
}

bool has_few_axes(const ConformanceCase& tested, const onnx::Node& node) {
  const std::optional<onnx::Array> x =
      node.inputs.empty() ? std::nullopt : tested.input_named(node.inputs[0]);
  if (!x) return true;
  return x->shape.size() <= 4 || !(node.op == "BatchNormalization" || node.op.starts_with("Conv") ||
                                   node.op.ends_with("Pool"));
}

constexpr std::string_view required = "floating-point";

/// Only the required kind must pass.
std::string_view kind_of(const ConformanceCase& tested) {
  const auto has_node = [&](const auto& is_such) {
    return std::ranges::any_of(tested.file.nodes, is_such);
  };
  if (!std::ranges::all_of(tested.file.nodes, is_supported)) return "unsupported operator";
  if (!is_floating_point(tested.file)) return "other types";
  if (has_node([&](const onnx::Node& node) { return !has_few_axes(tested, node); })) return "3-D";
  // Bernoulli's cases, written out. They expect draws that do not follow from the file.
  if (has_node([](const onnx::Node& node) { return node.op == "RandomUniformLike"; }))
    return "Bernoulli";
  // ONNX Runtime does not give the outputs of these either.
  const std::set<Path> disputed{"test_resize_downsample_scales_cubic_align_corners",
                                "test_resize_downsample_scales_linear_align_corners",
                                "test_maxunpool_export_with_output_shape"};
  return disputed.contains(tested.folder.filename()) ? "disputed" : required;
}

/// What a caller gives and gets for a type.
DType dtype_of(ElementType type) {
  switch (type) {
    case ElementType::f64: return DType::f64;
    case ElementType::boolean:
    case ElementType::u8: return DType::u8;
    case ElementType::u16: return DType::u16;
    case ElementType::i32: return DType::i32;
    default: return is_floating(type) ? DType::f32 : DType::i64;
  }
}

Tensors outputs_of(const ConformanceCase& tested, Device device) {
  const convoy::Model model(tested.folder / "model.onnx", {.device = device});
  Tensors inputs;
  for (size_t i = 0; i < tested.file.inputs.size(); ++i) {
    const onnx::Array array = tested.array("input", i);
    inputs.push_back(Tensor::from_values(array.shape, numbers_of(array)).to(dtype_of(array.type)));
  }
  return model.run(inputs);
}

/// By the tolerances of ONNX's own runner. Empty if they agree.
std::string disagreement(const Shape& shape, const std::vector<double>& got,
                         const onnx::Array& expected) {
  if (shape != expected.shape)
    return fmt::format("{} in place of {}", detail::to_string(shape),
                       detail::to_string(expected.shape));
  const double relative = expected.type == ElementType::bf16 ? 0x1p-6
                          : is_floating(expected.type)       ? 1e-3
                                                             : 0;
  const std::vector<double> wanted = numbers_of(expected);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool agrees = std::isfinite(wanted[i])
                            ? std::abs(got[i] - wanted[i]) <= 1e-7 + relative * std::abs(wanted[i])
                            : got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    if (!agrees) return fmt::format("element {} is {} in place of {}", i, got[i], wanted[i]);
  }
  return {};
}

std::set<Path> case_folders() {
  const char* chosen = std::getenv("ONNX_TESTDATA");
  const Path root = chosen ? chosen : "/usr/share/libonnx-testdata/data";
  std::set<Path> folders;
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
    for (const auto& entry : std::filesystem::directory_iterator(root / suite))
      folders.insert(entry.path());
  }
  return folders;
}

class OnnxConformance : public OnEachDevice {};

TEST_P(OnnxConformance, EachCasePassesOrIsRefusedByName) {
  std::map<std::string, int> counts;
  for (const Path& folder : case_folders()) {
    SCOPED_TRACE(folder.filename());
    const ConformanceCase tested(folder);
    const std::string kind(kind_of(tested));
    Tensors outputs;
    try {
      outputs = outputs_of(tested, device());
    } catch (const Error& error) {
      const std::string_view message = error.what();
      const auto is_named = [&](const onnx::Node& node) {
        return message.find(node.op + " at ") != std::string::npos;
      };
      EXPECT_NE(kind, required) << message;
      EXPECT_TRUE(std::ranges::any_of(tested.file.nodes, is_named)) << message;
      ++counts[kind + ": refused"];
      continue;
    }
    ASSERT_EQ(outputs.size(), tested.file.outputs.size());
    for (size_t i = 0; const Tensor& output : outputs) {
      SCOPED_TRACE(tested.file.outputs[i].name);
      const onnx::Array expected = tested.array("output", i++);
      EXPECT_EQ(output.device(), device());
      EXPECT_EQ(output.dtype(), dtype_of(expected.type));
      EXPECT_EQ(disagreement(output.shape(), output.to_values<double>(), expected), "");
    }
    ++counts[kind + ": passed"];
  }
  // docs/onnx-operators.md gives these.
  const std::map<std::string, int> expected{{"floating-point: passed", 617},
                                            {"other types: passed", 71},
                                            {"other types: refused", 17},
                                            {"unsupported operator: refused", 343},
                                            {"3-D: refused", 18},
                                            {"Bernoulli: refused", 3},
                                            {"disputed: refused", 3}};
  EXPECT_EQ(counts, expected);
}

// Shape arithmetic is made of these, and folds them on the host.
TEST_P(OnnxConformance, CasesOnIntegersAreRightAsConstants) {
  int passed = 0;
  for (const Path& folder : case_folders()) {
    SCOPED_TRACE(folder.filename());
    const ConformanceCase tested(folder);
    if (kind_of(tested) != "other types") continue;
    Value y;
    try {
      NamedValues given;
      for (size_t i = 0; const onnx::Port& port : tested.file.inputs) {
        onnx::Array array = tested.array("input", i++);
        array.type = port.type;
        given[port.name] = Value(array);
      }
      y = interpret(tested.file, given, names_of(tested.file.outputs), {device()}).front();
    } catch (const Error&) {
      continue;
    }
    const onnx::Array expected = tested.array("output", 0);
    const std::vector<double> got = y.is_known() ? y.numbers() : y.computed().to_values<double>();
    EXPECT_EQ(y.type, expected.type);
    EXPECT_EQ(disagreement(y.shape(), got, expected), "");
    ++passed;
  }
  EXPECT_EQ(passed, 71);
}

RUN_ON_EACH_DEVICE(OnnxConformance);

}  // namespace
}  // namespace convoy::test
