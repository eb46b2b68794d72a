//! `export --format nnue`: labels positions, trains a student on them, and writes it for Fairy-Stockfish.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;
use sparring_arena::parse_duration;
use sparring_checkpoints::{Checkpoint, shipped_player};
use sparring_errors::refuse;
use sparring_nnue::{Folder, Nnue, Progress, SEAL, Student, Teacher, Variant};
use sparring_search::{Stop, lock};
use sparring_storage::atomic::Scratch;
use sparring_training::{Compute, Machine, thread_pool};

use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::{AnyGame, signals};

const DEFAULT_TIME: Duration = Duration::from_secs(600);
/// This share of the time goes to labelling, and the rest to training.
const LABELLING_SHARE: f64 = 0.8;
/// Labelling reports this many times, and at least once a minute.
const REPORTS: u32 = 10;
const MOST_REPORT_INTERVAL: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[group(id = "nnue")]
pub struct Options {
    /// How long this call distils, such as 90s or 2h [default: 10m, or none for a shipped student]
    #[arg(long, value_parser = parse_duration)]
    time: Option<Duration>,
    /// Keep the labels and the student in this folder, and go on from what it holds
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Start a new student as a copy of another: an earlier --dir, or pretrained:GAME
    #[arg(long, value_name = "STUDENT")]
    from: Option<String>,
    #[command(flatten)]
    machine: MachineOptions,
}

impl Options {
    fn asks_for_work(&self) -> bool {
        self.time.is_some() || self.dir.is_some() || self.from.is_some()
    }

    /// Refuses options that another format would ignore.
    pub fn check_unused(&self) -> Result<()> {
        if self.asks_for_work() {
            refuse!(
                "--time, --dir and --from are for --format nnue; the other formats need no training"
            );
        }
        Ok(())
    }
}

pub fn export(
    game: &AnyGame,
    checkpoint: &Checkpoint,
    options: &Options,
    out: &Path,
) -> Result<Output> {
    let began = Instant::now();
    let variant = Variant::of(&game.to_string())?;
    checkpoint.check_plays(&game.to_string(), &game.environment().shape())?;
    let machine = options.machine.resolve()?;
    let mut destination = SEAL.claim(out, "an earlier export")?;
    let name = variant.game().uci_variant();
    if !out.file_name().is_some_and(|file| file.to_string_lossy().starts_with(&name)) {
        let out = out.display();
        console::warn(format!("Fairy-Stockfish ignores {out} until its name starts with '{name}'"));
    }

    let stop = signals::watch()?;
    let shipped =
        if options.asks_for_work() { None } else { shipped_student(variant, checkpoint)? };
    let student = match shipped {
        Some(student) => student,
        None => Distillation { game, variant, checkpoint, machine: &machine, began, stop: &stop }
            .run(options, out)?,
    };
    let nnue = thread_pool(machine.threads)?.install(|| Nnue::new(&student))?;
    destination.write(&nnue.to_bytes())?;

    let step = checkpoint.description.step;
    let labels = student.history.all_labels();
    let error = student.history.held_out_error;
    let path = std::path::absolute(out)?;
    let text = format!(
        "Wrote {}: {game} at step {step}, from {} positions, with a held-out error of {:.4}.\n\
         Give Fairy-Stockfish 14 or later the options UCI_Variant = {name} and EvalFile = {}.",
        out.display(),
        labels.positions,
        error.unwrap_or(f32::NAN),
        path.display(),
    );
    let json = json!({
        "out": out.to_string_lossy(), "format": "nnue", "game": game.to_string(), "step": step,
        "positions": labels.positions, "labelling_core_seconds": labels.seconds, "held_out_error": error,
    });
    Ok(Output::new(text, json))
}

/// Returns the shipped student if `checkpoint` is the shipped player. An earlier player may have taught it.
fn shipped_student(variant: Variant, checkpoint: &Checkpoint) -> Result<Option<Student>> {
    if !Student::is_shipped(variant) {
        return Ok(None);
    }
    let player = shipped_player(&variant.game().to_string())?;
    if player.weights.fingerprint() != checkpoint.weights.fingerprint() {
        return Ok(None);
    }
    Student::shipped(variant)
}

struct Distillation<'a> {
    game: &'a AnyGame,
    variant: Variant,
    checkpoint: &'a Checkpoint,
    machine: &'a Machine,
    began: Instant,
    stop: Stop<'a>,
}

impl Distillation<'_> {
    fn run(&self, options: &Options, out: &Path) -> Result<Student> {
        let Self { variant, began, stop, .. } = *self;
        let first = options.from.as_deref().map(|source| self.first_student(source)).transpose()?;
        // Labels can outgrow a temporary folder, which is often in memory, so they lie beside the export.
        let scratch = Scratch::new(out)?;
        let path = options.dir.as_deref().unwrap_or(scratch.path());
        let fingerprint = self.checkpoint.weights.fingerprint();
        let (folder, mut student) = Folder::open(path, variant, fingerprint, first)?;

        let time = options.time.unwrap_or(DEFAULT_TIME);
        let held = folder.cost()?;
        let threads = self.machine.threads as f64;
        let trained = student.history.training_seconds;
        let labelling = labelling_time(time, held.seconds / threads, trained / threads);
        if held.positions == 0 || !labelling.is_zero() {
            self.label(&folder, held.positions, labelling)?;
        }
        let say = console::speaker();
        let mut report = |Progress { samples, training_error, held_out_error }| {
            let elapsed = console::duration(began.elapsed().as_secs_f64());
            say(format!(
                "{elapsed}  trained on {samples} samples; error {training_error:.4}, held out {held_out_error:.4}"
            ));
        };
        if !stop() {
            let train =
                || sparring_nnue::train(&folder, &mut student, began + time, stop, &mut report);
            thread_pool(self.machine.threads)?.install(train)?;
        }
        if stop() {
            let kept =
                if options.dir.is_some() { "; the same command goes on from here" } else { "" };
            bail!("stopped; {} was not written{kept}", out.display());
        }
        // The stored student is rounded, and a file that is made from it later must be the same.
        Folder::student_in(path)
    }

    /// `held` is the number of labels that the folder has already.
    fn label(&self, folder: &Folder, held: u64, time: Duration) -> Result<()> {
        let Self { began, stop, .. } = *self;
        let encoding = self.game.environment().encoding();
        let weights = &self.checkpoint.weights;
        let Compute { backend, calibration, arithmetic, pool, .. } =
            self.machine.compute_for(&encoding, weights)?;
        let serving = backend.serve(&encoding, weights)?;
        let teacher = Teacher { serving: &*serving, batch: calibration.batch };
        console::say(format!(
            "Labelling positions of {} for {} on {}, in {arithmetic}.",
            self.game,
            console::duration(time.as_secs_f64()),
            self.machine.describe()
        ));
        let interval = MOST_REPORT_INTERVAL.min(time / REPORTS).max(Duration::from_secs(1));
        let say = console::speaker();
        let last_report = Mutex::new(Instant::now());
        let report = |added: u64| {
            let mut last_report = lock(&last_report);
            if last_report.elapsed() >= interval {
                *last_report = Instant::now();
                let elapsed = console::duration(began.elapsed().as_secs_f64());
                say(format!("{elapsed}  labelled {} positions", held + added));
            }
        };
        pool.install(|| sparring_nnue::label(folder, &teacher, began + time, stop, &report))
    }

    fn first_student(&self, source: &str) -> Result<Student> {
        let student = match source.strip_prefix("pretrained:") {
            Some(game) => Student::shipped(Variant::of(game).map_err(|error| error.at("--from"))?)?,
            None => Some(Folder::student_in(source.as_ref())?),
        };
        let Some(student) = student else { refuse!("--from: no student is shipped for {source}") };
        if student.variant != self.variant {
            refuse!(
                "--from: {source} is a student of {}, not of {}",
                student.variant.game(),
                self.game
            );
        }
        Ok(student)
    }
}

/// Returns how much of `time` goes to labelling, after earlier calls have spent these seconds on each job. A
/// call that was killed before it trained leaves the next one more to train, and less to label.
fn labelling_time(time: Duration, labelled: f64, trained: f64) -> Duration {
    let time = time.as_secs_f64();
    let due = LABELLING_SHARE * (labelled + trained + time) - labelled;
    Duration::try_from_secs_f64(due.min(LABELLING_SHARE * time)).unwrap_or_default()
}
