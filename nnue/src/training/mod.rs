//! Fits a student to the labels of a folder.

mod adam;
mod batch;
mod head;
mod pace;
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

use self::batch::{Batch, Drawn};
use self::pace::Pace;
use self::trainer::Trainer;
use self::window::Window;
use crate::labels::{Labels, Shard, expected_score};
use crate::{Folder, Student};

/// The held-out error is measured on about this many labels.
const HELD_OUT_LABELS: usize = 50_000;
/// The student is measured and saved this many times, and at least once a minute.
const SAVES: u32 = 5;
const MOST_SAVE_INTERVAL: Duration = Duration::from_secs(60);
/// After this many steps, a student must have less than this share of the error of the best constant.
const JUDGED_STEPS: u32 = 1000;
const MOST_ERROR_SHARE: f32 = 0.97;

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
    student.history.labels = folder.cost()?;
    let pace = Pace::new(folder.variant, &student.history);
    let held_out = held_out_batches(folder, pace.batch)?;
    let constant_error = constant_error(&held_out);
    let mut trainer = Trainer::new(student);
    let mut window = Window::new(folder)?;
    let mut batch = window.draw(pace.batch)?;
    let mut steps = 0;
    let mut samples = 0;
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
        let added = samples - samples_before;
        student.history.samples = student.history.samples.saturating_add(added);
        student.history.held_out_error = Some(held_out_error);
        student.history.training_seconds += processor_time.try_elapsed()?.as_secs_f64();
        folder.save(student)?;
        let training_error = error / added as f32;
        report(Progress { samples, training_error, held_out_error });
        if Instant::now() >= end || stop() {
            return Ok(());
        }
    }
}

fn held_out_batches(folder: &Folder, size: usize) -> Result<Vec<Batch>> {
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
    Ok(drawn.chunks(size).map(|drawn| Batch::new(folder.variant, drawn)).collect())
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
