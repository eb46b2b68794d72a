//! One convolution in 8-bit integers, through oneDNN. `onednn.cpp` is the other half.

use sparring_games::Shape;
use tch::{Kind, Tensor};
use torch_sys::C_tensor;

use crate::layers::Result;
use crate::status::{Status, check};

/// The batch that weights are laid out for. Any other works too.
const TYPICAL_BATCH: i64 = 128;

unsafe extern "C" {
    fn sparring_pack_int8(
        packed: *mut C_tensor,
        weight: *const C_tensor,
        scales: *const C_tensor,
        input_size: &[i64; 4],
    ) -> Status;
    fn sparring_convolve_int8(
        output: *mut C_tensor,
        output_scale: f64,
        added_scale: f64,
        added_zero: i64,
        input: *const C_tensor,
        input_scale: f64,
        packed: *const C_tensor,
        scales: *const C_tensor,
        zeros: *const C_tensor,
        bias: *const C_tensor,
        padding: i64,
    ) -> Status;
}

/// Bytes of `[positions, ranks, files, channels]`, each of which stands for `scale · (byte − zero)`.
pub struct Bytes {
    pub tensor: Tensor,
    pub scale: f64,
    pub zero: i64,
}

impl Bytes {
    /// In f32, laid out as other activations with a group size of 1.
    pub fn unscaled(&self) -> Result<Tensor> {
        self.tensor.f_unsqueeze(3)?.f_to_kind(Kind::Float)
    }
}

pub struct Convolution {
    packed: Tensor,
    /// The scale and the zero point of each output channel's weights.
    scales: Tensor,
    zeros: Tensor,
    bias: Tensor,
    padding: i64,
}

impl Convolution {
    /// `weight` is f32 of `[out, kernel, kernel, in]`. Each output channel gets its own scale.
    pub fn new(weight: &Tensor, bias: &Tensor, shape: &Shape) -> Result<Self> {
        let (outputs, kernel, _, inputs) = weight.size4()?;
        // A block that training has not touched yet has weights of zero.
        let largest = weight.f_abs()?.f_amax([1, 2, 3].as_slice(), true)?.f_clamp_min(1e-6)?;
        let scales = largest.f_div_scalar(f64::from(i8::MAX))?;
        let rounded = weight.f_div(&scales)?.f_round()?.f_to_kind(Kind::Int8)?;
        let (rounded, scales) =
            (rounded.f_permute([0, 3, 1, 2])?.f_contiguous()?, scales.f_view(-1)?);
        let input_size = [TYPICAL_BATCH, inputs, shape.ranks as i64, shape.files as i64];
        let mut packed = Tensor::new();
        // SAFETY: every pointer is to a tensor that is borrowed for the call.
        check(unsafe {
            sparring_pack_int8(packed.as_mut_ptr(), rounded.as_ptr(), scales.as_ptr(), &input_size)
        })?;
        let zeros = Tensor::f_zeros([outputs], (Kind::Int64, tch::Device::Cpu))?;
        Ok(Self { packed, scales, zeros, bias: bias.shallow_clone(), padding: kernel / 2 })
    }

    /// `relu(convolve(input) + added)` in units of `scale`. It overwrites `added`. The zero point of
    /// `input` must be 0.
    pub fn apply(&self, input: &Bytes, added: Option<Bytes>, scale: f64) -> Result<Bytes> {
        let image = |bytes: &Bytes| bytes.tensor.f_permute([0, 3, 1, 2]);
        let (mut output, added_scale, added_zero) = match &added {
            Some(added) => (image(added)?, added.scale, added.zero),
            None => (Tensor::new(), 0.0, 0),
        };
        let input_image = image(input)?;
        // SAFETY: every pointer is to a tensor that is borrowed for the call.
        check(unsafe {
            sparring_convolve_int8(
                output.as_mut_ptr(),
                scale,
                added_scale,
                added_zero,
                input_image.as_ptr(),
                input.scale,
                self.packed.as_ptr(),
                self.scales.as_ptr(),
                self.zeros.as_ptr(),
                self.bias.as_ptr(),
                self.padding,
            )
        })?;
        Ok(Bytes { tensor: output.f_permute([0, 2, 3, 1])?, scale, zero: 0 })
    }
}
