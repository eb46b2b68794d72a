#![allow(clippy::unwrap_used)]

mod lockstep;
mod pipeline;
