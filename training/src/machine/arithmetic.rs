use std::fmt;

use sparring_backend::Precision;
use sparring_errors::{BadInput, refuse};
use sparring_simd::Quantisation;

/// A number type that self-play evaluates in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Float(Precision),
    Integer(Quantisation),
}

impl Arithmetic {
    /// Reads `run.precision`, whose `auto` is `None`.
    pub fn parse(text: &str) -> Result<Option<Self>, BadInput> {
        let text = text.to_lowercase();
        let floats = [Precision::F32, Precision::Bf16, Precision::F16].map(Self::Float);
        let integers = [Quantisation::Int16, Quantisation::Int8].map(Self::Integer);
        let named = floats.into_iter().chain(integers).find(|known| known.to_string() == text);
        if named.is_none() && text != "auto" {
            refuse!("run.precision is auto, f32, bf16, f16, int16 or int8, not '{text}'");
        }
        Ok(named)
    }

    /// Returns `None` for an integer type, which leaves the precision of training open.
    pub fn precision(self) -> Option<Precision> {
        if let Self::Float(precision) = self { Some(precision) } else { None }
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Float(precision) => precision.fmt(f),
            Self::Integer(quantisation) => f.write_str(quantisation.name()),
        }
    }
}
