//! Fits a student to the labels of a folder.

mod adam;
mod batch;
mod head;
mod sharing;
mod strip;
#[cfg(test)]
mod tests;
mod trainer;
mod vectors;
mod window;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cpu_time::ProcessTime;
use sparring_games::Symmetry;
use sparring_search::Stop;

use self::adam::Step;
use self::batch::{Batch, Drawn};
use self::trainer::Trainer;
use self::window::Window;
use crate::labels::{Labels, Shard, expected_score};
use crate::{Folder, Student, Variant};

const WARM_UP_STEPS: u32 = 100;
const WEIGHT_DECAY: f32 = 0.05;
/// The held-out error is measured on about this many labels.
const HELD_OUT_LABELS: usize = 50_000;
/// The student is measured and saved this many times, and at least once a minute.
const SAVES: u32 = 5;
const MOST_SAVE_INTERVAL: Duration = Duration::from_secs(60);
/// After this many steps, a student must have less than this share of the error of the best constant.
const JUDGED_STEPS: u32 = 1000;
const MOST_ERROR_SHARE: f32 = 0.97;

/// The size of a step.
#[derive(Clone, Copy)]
struct Pace {
    batch: usize,
    /// The learning rate rises to this over the first steps, and falls in a straight line to zero at the end.
    learning_rate: f32,
}

impl Pace {
    /// A Crazyhouse step adds up the weights for each square of the king, which only a large batch pays for.
    /// Clobber's filters have few weights, and a position gives each of them many gradients.
    fn of(variant: Variant) -> Self {
        match variant {
            Variant::Crazyhouse => Self { batch: 8192, learning_rate: 2e-3 },
            Variant::Clobber | Variant::Clobber10 => Self { batch: 512, learning_rate: 12e-3 },
        }
    }

    /// `share_done` is the share of the time that has passed.
    fn step(self, count: u32, share_done: f32) -> Step {
        let warmth = count.min(WARM_UP_STEPS) as f32 / WARM_UP_STEPS as f32;
        let learning_rate = self.learning_rate * warmth * (1.0 - share_done).max(0.0);
        Step { count, learning_rate, weight_decay: WEIGHT_DECAY }
    }
}

/// How far training has come. The errors are mean differences from the teacher's expected score.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub samples: u64,
    /// This covers the samples since the last report.
    pub training_error: f32,
    pub held_out_error: f32,
}

/// Trains `student` until `end`, on the threads of the current pool, and saves it in `folder` as it goes.
/// A student that has learned nothing is an error, and is not saved.
pub fn train(
    folder: &Folder,
    student: &mut Student,
    end: Instant,
    stop: Stop<'_>,
    report: &mut (dyn FnMut(Progress) + Send),
) -> Result<()> {
    let began = Instant::now();
    let time = end.saturating_duration_since(began);
    let held_out = held_out_batches(folder)?;
    let constant_error = constant_error(&held_out);
    let pace = Pace::of(folder.variant);
    let mut trainer = Trainer::new(student);
    let mut window = Window::new(folder)?;
    let mut batch = window.draw(pace.batch)?;
    let mut steps = 0;
    let mut samples = 0;
    student.history.labels = folder.cost()?;
    loop {
        let processor_time = ProcessTime::try_now()?;
        let next_save = end.min(Instant::now() + MOST_SAVE_INTERVAL.min(time / SAVES));
        let samples_before = samples;
        let mut error = 0.0;
        while samples == samples_before || (Instant::now() < next_save && !stop()) {
            steps += 1;
            let step = pace.step(steps, began.elapsed().div_duration_f32(time));
            let (sum, next) =
                rayon::join(|| trainer.step(student, &batch, step), || window.draw(pace.batch));
            error += sum;
            samples += batch.samples.len() as u64;
            batch = next?;
        }
        let held_out_error = mean_error(&mut trainer, student, &held_out);
        ensure!(
            steps < JUDGED_STEPS || held_out_error < MOST_ERROR_SHARE * constant_error,
            "the student has learned nothing: its held-out error is {held_out_error:.4}, and a constant's \
             is {constant_error:.4}; try again, unless the checkpoint is too young to tell positions apart"
        );
        student.history.held_out_error = Some(held_out_error);
        student.history.training_seconds += processor_time.try_elapsed()?.as_secs_f64();
        folder.save(student)?;
        let training_error = error / (samples - samples_before) as f32;
        report(Progress { samples, training_error, held_out_error });
        if Instant::now() >= end || stop() {
            return Ok(());
        }
    }
}

fn held_out_batches(folder: &Folder) -> Result<Vec<Batch>> {
    let mut shards = Vec::new();
    let mut count = 0;
    for path in folder.shards()? {
        if count >= HELD_OUT_LABELS {
            break;
        }
        let labels = Shard::open(&path)?.held_out(folder.variant)?;
        count += labels.len();
        shards.push(labels);
    }
    let drawn: Vec<_> = shards.iter().flat_map(unchanged).collect();
    let batches = drawn.chunks(Pace::of(folder.variant).batch);
    Ok(batches.map(|drawn| Batch::new(folder.variant, drawn)).collect())
}

/// Yields all of `labels`, under no symmetry.
fn unchanged(labels: &Labels) -> impl Iterator<Item = Drawn<'_>> {
    (0..labels.len()).map(|index| Drawn {
        board: labels.board(index),
        logit: labels.logit(index),
        symmetry: Symmetry::IDENTITY,
    })
}

fn mean_error(trainer: &mut Trainer, student: &Student, batches: &[Batch]) -> f32 {
    let sum: f32 = batches.iter().map(|batch| trainer.forward(student, batch).error).sum();
    let count: usize = batches.iter().map(|batch| batch.samples.len()).sum();
    sum / count.max(1) as f32
}

/// Returns the mean error of the best constant, which is the median of the scores.
fn constant_error(batches: &[Batch]) -> f32 {
    let samples = batches.iter().flat_map(|batch| &batch.samples);
    let mut scores: Vec<f32> = samples.map(|sample| expected_score(sample.logit)).collect();
    scores.sort_by(f32::total_cmp);
    let Some(median) = scores.get(scores.len() / 2) else { return f32::INFINITY };
    scores.iter().map(|score| (score - median).abs()).sum::<f32>() / scores.len() as f32
}
