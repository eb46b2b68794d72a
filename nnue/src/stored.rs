//! A student as a compact file, and the students that are shipped.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use bytemuck::Zeroable;
use serde::{Deserialize, Serialize};
use sparring_storage::container::{self, Format, Reader};

use crate::student::{Head, Row, STRIP, Strip, WEIGHT_LIMIT, WIDTH};
use crate::{History, Student, Variant};

const FORMAT: Format = Format { tag: *b"STUD", version: 1, max_frame_bytes: 32 << 20 };
/// A strip's weights are stored as multiples of one over this number, a quarter of the engine's step.
const STORED_SCALE: f32 = 512.0;

const SHIPPED: &[(Variant, &[u8])] =
    &[(Variant::Crazyhouse, include_bytes!("../../checkpoints/pretrained/crazyhouse.student"))];

#[derive(Serialize, Deserialize)]
struct Stored {
    variant: Variant,
    history: History,
    head: Vec<f32>,
    strips: Vec<Vec<i16>>,
}

fn shipped_bytes(variant: Variant) -> Option<&'static [u8]> {
    SHIPPED.iter().find(|(shipped, _)| *shipped == variant).map(|&(_, bytes)| bytes)
}

impl Student {
    pub fn is_shipped(variant: Variant) -> bool {
        shipped_bytes(variant).is_some()
    }

    /// Returns the student of the shipped player of `variant`, if there is one.
    pub fn shipped(variant: Variant) -> Result<Option<Self>> {
        let name = format!("the student of pretrained:{}", variant.game());
        shipped_bytes(variant).map(|bytes| Self::parse(bytes, name.as_ref())).transpose()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let fixed_point = |strip: &Strip| {
            let weights = strip.rows.iter().flat_map(|row| row.0);
            weights.map(|weight| (weight * STORED_SCALE).round() as i16).collect()
        };
        let stored = Stored {
            variant: self.variant,
            history: self.history,
            head: self.head.weights().to_vec(),
            strips: self.strips.iter().map(fixed_point).collect(),
        };
        container::pack(FORMAT, &stored)
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::from_frames(Reader::open(path, FORMAT)?)
    }

    /// `path` names the bytes in errors.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        Self::from_frames(Reader::new(bytes, path, FORMAT)?)
    }

    fn from_frames(mut reader: Reader<impl Read>) -> Result<Self> {
        let Stored { variant, history, head: head_weights, strips } = reader.frame()?;
        let has_right_size = size_of_val(&*head_weights) == size_of::<Head>()
            && strips.len() <= WIDTH / STRIP
            && strips.iter().all(|strip| strip.len() == Strip::row_count(variant) * STRIP);
        if !has_right_size {
            return Err(reader.damaged("its layers have the wrong sizes"));
        }
        let mut head = Box::new(Head::zeroed());
        head.weights_mut().copy_from_slice(&head_weights);
        if !head_weights.iter().all(|weight| weight.abs() <= WEIGHT_LIMIT) {
            return Err(reader.damaged("a weight is out of range"));
        }
        let floating_point = |weights: &Vec<i16>| {
            let rows = weights.as_chunks::<STRIP>().0.iter();
            Strip {
                rows: rows.map(|row| Row(row.map(|it| f32::from(it) / STORED_SCALE))).collect(),
            }
        };
        Ok(Self { variant, history, head, strips: strips.iter().map(floating_point).collect() })
    }
}
