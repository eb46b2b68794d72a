use anyhow::Result;
use tch::{Kind, Tensor};

use super::ServerOptions;
use crate::runtime::pinned;

/// A client's buffers, which travel to an instance and come back with the answers.
pub struct Request {
    /// The staging buffer: pinned, `[capacity, packed bytes]`. The device copies straight from it.
    pub positions: Tensor,
    /// The number of legal moves in each position.
    pub move_counts: Vec<u16>,
    pub actions: Vec<u16>,
    pub logits: Vec<f32>,
    pub values: Vec<[f32; 4]>,
}

impl Request {
    pub fn new(capacity: usize, options: &ServerOptions) -> Result<Self> {
        let size = [capacity as i64, options.packing.bytes() as i64];
        let host = Tensor::f_zeros(size, (Kind::Uint8, tch::Device::Cpu))?;
        Ok(Self {
            positions: pinned(host, options.device.0)?,
            move_counts: Vec::new(),
            actions: Vec::new(),
            logits: Vec::new(),
            values: Vec::new(),
        })
    }

    pub fn rows(&self) -> usize {
        self.move_counts.len()
    }
}
