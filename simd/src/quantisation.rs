//! The integer arithmetics, and which of them suits a CPU.

use serde::Serialize;

use crate::int8::int8_is_fast;
use crate::int16::int16_is_fast;

/// The integers that convolutions multiply. All else stays in f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantisation {
    Int8,
    Int16,
}

impl Quantisation {
    /// `None` if f32 is as fast on this CPU.
    pub fn fastest() -> Option<Self> {
        int8_is_fast().then_some(Self::Int8).or(int16_is_fast().then_some(Self::Int16))
    }
}

impl std::fmt::Display for Quantisation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Int8 => "int8",
            Self::Int16 => "int16",
        })
    }
}
