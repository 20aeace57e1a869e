#include "onnx/export/builder.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "base/errors.hpp"
#include "graph/tensor_type.hpp"

namespace convoy::detail::onnx {
namespace {

template <class T>
Array pack_array(const Shape& shape, const std::vector<T>& values) {
  static_assert(std::endian::native == std::endian::little);
  const auto* first = reinterpret_cast<const char*>(values.data());
  return {GraphBuilder::element_type(dtype_of<T>()), shape,
          std::string(first, first + values.size() * sizeof(T))};
}

}  // namespace

ElementType GraphBuilder::element_type(DType dtype) {
  switch (dtype) {
    case DType::f32: return ElementType::f32;
    case DType::f64: return ElementType::f64;
    case DType::u8: return ElementType::u8;
    case DType::u16: return ElementType::u16;
    case DType::i32: return ElementType::i32;
    case DType::i64: return ElementType::i64;
    case DType::bf16: break;
  }
  fail("a network that holds {} cannot be exported, since opset {} has no convolution for it",
       dtype, opset);
}

Array GraphBuilder::array_of(const Tensor& tensor) {
  Array array{element_type(tensor.dtype()), {}, {}};
  visit_dtype(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>)
      array = pack_array(tensor.shape(), tensor.to_values<T>());
  });
  return array;
}

GraphBuilder::GraphBuilder() {
  file_.opset = opset;
  for (const char* name : {input_name, normalized_name, raw_output_name, output_name}) {
    unused_name(name);
  }
}

void GraphBuilder::enter(std::string layer, DType reals) {
  layer_ = std::move(layer);
  reals_ = reals;
}

auto GraphBuilder::unused_name(const std::string& wanted) -> Name {
  const int64_t earlier = requests_[wanted]++;
  return earlier == 0 ? wanted : unused_name(fmt::format("{}_{}", wanted, earlier));
}

auto GraphBuilder::add(std::string op, Names inputs, NodeAttributes attributes) -> Name {
  Name name = unused_name(layer_.empty() ? op : layer_ + "/" + op);
  file_.nodes.push_back({std::move(op), std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

auto GraphBuilder::add_pair(std::string op, Names inputs, NodeAttributes attributes) -> Names {
  const Name first = add(std::move(op), std::move(inputs), std::move(attributes));
  file_.nodes.back().outputs.push_back(unused_name(first));
  return file_.nodes.back().outputs;
}

void GraphBuilder::extend(const Name& result, const Name& input) {
  std::ranges::find(file_.nodes, result, &Node::name)->inputs.push_back(input);
}

auto GraphBuilder::publish(const Name& value, const Name& name) -> Name {
  // Nothing reads the last node's result yet, so that can simply be renamed.
  const bool is_newest = !file_.nodes.empty() && file_.nodes.back().name == value;
  if (!is_newest) add("Identity", {value});
  return file_.nodes.back().outputs.front() = name;
}

auto GraphBuilder::weight(const std::string& name, const Tensor& tensor) -> Name {
  return file_.initializers.emplace(unused_name(name), array_of(tensor)).first->first;
}

auto GraphBuilder::signed_copy(const Name& weight) -> Name {
  const Array& array = file_.initializers.at(weight);
  std::string bytes(array.bytes.view());
  for (char& byte : bytes) byte = static_cast<char>(byte ^ 0x80);
  const Name name = unused_name(weight + ".int8");
  file_.initializers[name] = {ElementType::i8, array.shape, std::move(bytes)};
  return name;
}

auto GraphBuilder::constant(Array array) -> Name {
  return add("Constant", {}, {{"value", std::move(array)}});
}

Array GraphBuilder::real_array(const Shape& shape, const std::vector<double>& values) const {
  Array array{element_type(reals_), {}, {}};
  visit_dtype(reals_, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>) {
      array = pack_array(shape, std::vector<T>(values.begin(), values.end()));
    }
  });
  return array;
}

auto GraphBuilder::reals(const Shape& shape, const std::vector<double>& values) -> Name {
  return constant(real_array(shape, values));
}

auto GraphBuilder::integers(const Integers& values) -> Name {
  return constant(pack_array({std::ssize(values)}, values));
}

auto GraphBuilder::integer(int64_t value) -> Name {
  return constant(pack_array({}, Integers{value}));
}

auto GraphBuilder::cast(const Name& x, DType dtype) -> Name {
  return add("Cast", {x}, {{"to", static_cast<int64_t>(element_type(dtype))}});
}

auto GraphBuilder::reshape(const Name& x, const Integers& shape) -> Name {
  return add("Reshape", {x, integers(shape)});
}

auto GraphBuilder::transpose(const Name& x, const Integers& order) -> Name {
  return order.empty() ? x : add("Transpose", {x}, {{"perm", order}});
}

auto GraphBuilder::slice(const Name& x, int64_t axis, int64_t begin, int64_t end) -> Name {
  return add("Slice", {x, integers({begin}), integers({end}), integers({axis})});
}

auto GraphBuilder::gather(const Name& x, int64_t axis, const Name& indices) -> Name {
  return add("Gather", {x, indices}, {{"axis", axis}});
}

auto GraphBuilder::concat(Names parts, int64_t axis) -> Name {
  return parts.size() == 1 ? parts.front() : add("Concat", std::move(parts), {{"axis", axis}});
}

auto GraphBuilder::reduce(std::string op, const Name& x, const Integers& axes, bool keep_axes)
    -> Name {
  return add(std::move(op), axes.empty() ? Names{x} : Names{x, integers(axes)},
             {{"keepdims", int64_t{keep_axes}}});
}

auto GraphBuilder::line(Name x, double scale, double shift) -> Name {
  if (scale != 1) x = add("Mul", {x, real(scale)});
  return shift == 0 ? x : add("Add", {x, real(shift)});
}

auto GraphBuilder::filled(const Name& shape, double value) -> Name {
  return add("ConstantOfShape", {shape}, {{"value", real_array({1}, {value})}});
}

auto GraphBuilder::sizes(const Name& x, int64_t begin, int64_t end) -> Name {
  const Name all = add("Shape", {x});
  return begin == 0 && end == open_end ? all : slice(all, 0, begin, end);
}

auto GraphBuilder::size(const Name& x, int64_t axis) -> Name {
  const Name all = sizes(x);
  return gather(all, 0, integer(axis));
}

auto GraphBuilder::count_to(const Name& limit) -> Name {
  return add("Range", {integer(0), limit, integer(1)});
}

File GraphBuilder::finish(Port input, Port output) && {
  std::set<Name> needed{output.name, normalized_name};
  const auto is_needed = [&](const Name& name) { return needed.contains(name); };
  std::vector<Node> kept;
  for (; !file_.nodes.empty(); file_.nodes.pop_back()) {
    Node& node = file_.nodes.back();
    if (std::ranges::none_of(node.outputs, is_needed)) continue;
    if (!is_needed(node.outputs.back())) node.outputs.pop_back();
    needed.insert(node.inputs.begin(), node.inputs.end());
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  file_.nodes = std::move(kept);
  std::erase_if(file_.initializers, [&](const auto& entry) { return !is_needed(entry.first); });
  file_.inputs = {std::move(input)};
  file_.outputs = {std::move(output)};
  return std::move(file_);
}

}  // namespace convoy::detail::onnx
