// libtorch's int8 convolution, which tch lacks. `onednn.rs` is the only caller.
//
// The operators have no header. They are looked up by name, so a libtorch that lacks them gives an
// error when it runs, and not when this is built.

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include "../status.h"

namespace {

using Sizes = std::vector<int64_t>;

at::Tensor call(const char* name, const char* overload, torch::jit::Stack arguments) {
  c10::Dispatcher::singleton().findSchemaOrThrow(name, overload).callBoxed(arguments);
  return arguments.back().toTensor();
}

} // namespace

extern "C" {

const char* sparring_pack_int8(at::Tensor* packed, const at::Tensor* weight, const at::Tensor* scales,
                               const int64_t* input_size) {
  return caught([&] {
    Sizes ones(2, 1), padding(2, weight->size(2) / 2);
    *packed = call("onednn::qconv_prepack", "",
                   {*weight, *scales, 1.0, 0, ones, padding, ones, 1, Sizes(input_size, input_size + 4)});
  });
}

// If `output` is defined, it is added to the result and then overwritten.
const char* sparring_convolve_int8(at::Tensor* output, double output_scale, double added_scale,
                                   int64_t added_zero, const at::Tensor* input, double input_scale,
                                   const at::Tensor* packed, const at::Tensor* scales,
                                   const at::Tensor* zeros, const at::Tensor* bias, int64_t pad) {
  return caught([&] {
    Sizes ones(2, 1), padding(2, pad);
    c10::IValue none;
    c10::List<std::optional<at::Scalar>> no_scalars;
    *output = output->defined()
                  ? call("onednn::qconv2d_pointwise", "binary",
                         {*input, input_scale, 0, *packed, *scales, *zeros, *output, *bias, ones, padding,
                          ones, 1, output_scale, 0, none, added_scale, added_zero, "sum", none, "relu",
                          no_scalars, none})
                  : call("onednn::qconv2d_pointwise", "",
                         {*input, input_scale, 0, *packed, *scales, *zeros, *bias, ones, padding, ones, 1,
                          output_scale, 0, none, "relu", no_scalars, none});
  });
}

} // extern "C"
