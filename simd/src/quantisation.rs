use crate::int8::int8_is_fast;
use crate::int16::int16_is_fast;

/// The integers that convolutions multiply. All else stays in f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantisation {
    Int8,
    Int16,
}

impl Quantisation {
    /// Returns the fastest integer type on this CPU, or `None` if f32 is as fast.
    pub fn fastest() -> Option<Self> {
        int8_is_fast().then_some(Self::Int8).or(int16_is_fast().then_some(Self::Int16))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Int8 => "int8",
            Self::Int16 => "int16",
        }
    }
}
