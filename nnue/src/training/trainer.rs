//! One training step, spread over the threads of the current pool.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

use super::adam::{Adam, Step};
use super::batch::Batch;
use super::head::{HeadPass, Totals};
use super::sharing::Sharing;
use super::strip::StripTrainer;
use super::vectors::Vectors;
use crate::Student;
use crate::file::output_limit;
use crate::student::{FIRST, Strip, WEIGHT_LIMIT};

/// The head takes this many samples at a time on one thread.
const HEAD_CHUNK: usize = 256;

/// The optimiser's state for a student, and the buffers of its passes.
pub struct Trainer {
    pub strips: Vec<StripTrainer>,
    sharing: Option<Sharing>,
    head_adam: Adam,
    first_gradients: Vec<[f32; FIRST]>,
}

impl Trainer {
    pub fn new(student: &Student) -> Self {
        Self {
            strips: student.strips.iter().map(|_| StripTrainer::new(student.variant)).collect(),
            sharing: Sharing::new(student),
            head_adam: Adam::new(student.head.weights().len()),
            first_gradients: Vec::new(),
        }
    }

    /// Goes forward through the whole student, and back through its head.
    pub fn forward(&mut self, student: &Student, batch: &Batch) -> Totals {
        let strips = self.strips.par_iter_mut().zip(&student.strips);
        strips.for_each(|(trainer, strip)| Forward { trainer, strip, batch }.dispatch());
        let pass = HeadPass::new(&student.head, batch, &self.strips);
        self.first_gradients.resize(batch.samples.len(), [0.0; FIRST]);
        let chunks = self.first_gradients.par_chunks_mut(HEAD_CHUNK).enumerate();
        let totals = chunks.map(|(chunk, first_gradients)| {
            ThroughHead { pass: &pass, start: chunk * HEAD_CHUNK, first_gradients }.dispatch()
        });
        totals.reduce_with(sum).expect("a batch is not empty")
    }

    /// Goes back through the strips after [`Self::forward`]. Given a `step`, it updates each strip while that
    /// is in the cache.
    pub fn backward(&mut self, student: &mut Student, batch: &Batch, step: Option<Step>) {
        let first_gradients = &self.first_gradients;
        self.strips.par_iter_mut().zip(&mut student.strips).for_each(|(trainer, strip)| {
            Backward { trainer, strip, batch, first_gradients, step }.dispatch();
        });
    }

    /// Learns from `batch`, and returns the sum of its errors before that.
    pub fn step(&mut self, student: &mut Student, batch: &Batch, step: Step) -> f32 {
        let Totals { mut gradient, error } = self.forward(student, batch);
        // A shared weight needs the gradients of all strips, so then none is updated on the way.
        self.backward(student, batch, self.sharing.is_none().then_some(step));
        if let Some(sharing) = &mut self.sharing {
            sharing.update(&mut student.strips, &mut self.strips, step);
        }
        let limit = output_limit(student.variant);
        let head = &mut student.head;
        let step = Step { weight_decay: 0.0, ..step };
        self.head_adam.update(head.weights_mut(), gradient.weights_mut(), step, WEIGHT_LIMIT);
        for weight in &mut head.output_weights {
            *weight = weight.clamp(-limit, limit);
        }
        error
    }
}

/// This and the next two are calls that `dispatch` compiles for the widest vectors of the CPU.
struct Forward<'a> {
    trainer: &'a mut StripTrainer,
    strip: &'a Strip,
    batch: &'a Batch,
}

impl SimdOp for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        self.trainer.forward(Vectors(isa), self.strip, self.batch);
    }
}

struct ThroughHead<'a> {
    pass: &'a HeadPass<'a>,
    start: usize,
    first_gradients: &'a mut [[f32; FIRST]],
}

impl SimdOp for ThroughHead<'_> {
    type Output = Totals;

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> Totals {
        self.pass.run(Vectors(isa), self.start, self.first_gradients)
    }
}

struct Backward<'a> {
    trainer: &'a mut StripTrainer,
    strip: &'a mut Strip,
    batch: &'a Batch,
    first_gradients: &'a [[f32; FIRST]],
    step: Option<Step>,
}

impl SimdOp for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        self.trainer.backward(Vectors(isa), self.strip, self.batch, self.first_gradients);
        if let Some(step) = self.step {
            self.trainer.update(self.strip, step);
        }
    }
}

fn sum(mut totals: Totals, other: Totals) -> Totals {
    for (sum, part) in totals.gradient.weights_mut().iter_mut().zip(other.gradient.weights()) {
        *sum += part;
    }
    totals.error += other.error;
    totals
}
