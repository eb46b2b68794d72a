//! The self-test: every way of using a GPU, with a check of each result.
//!
//! The runs are small and end after a number of games, so a slow card does the same work as a fast one, and CPU
//! devices can stand in for either.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use sparring_backend::{
    Backend, Driver, Placement, Precision, Snapshot, TrainingSettings, Verdict, relative_error,
};
use sparring_checkpoints::{Checkpoint, RunFolder};
use sparring_network::{Architecture, BlockType, Folded, Weights};
use sparring_simd::Simd;
use sparring_training::{Environment, GrowthSettings, Machine, libtorch, thread_pool};

use super::session::{Finished, Session};
use crate::catalog::Catalog;
use crate::console::{self, Output, percent};
use crate::{AnyGame, signals};

const SMALL_NETWORK: &str =
    "--set network.blocks=2 --set network.channels=32 --set network.block=pointwise";
const QUICK: &str = "--seed 1 --set selfplay.simulations=8 --set run.batch=32 --set training.batch=128 \
    --set replay.min_window=1000 --set run.rating_share=0.02";
/// A run plays about this many positions.
const POSITIONS: usize = 12_000;
/// A run has learned if its bare policy takes this share of the points from an untrained one. In 400 games, an
/// equal player does so once in 30,000 matches.
const LEARNED: f64 = 0.6;
/// Half precision differs from f32 by about a hundredth.
const TOLERANCE: f64 = 0.05;
/// The caps on a device's memory, in MB. A CPU, which is far slower, gets a smaller job under a smaller cap.
const GPU_CAPS: [usize; 2] = [8192, 2048];
const CPU_CAPS: [usize; 2] = [128, 32];
/// Under a cap a step is earned by so few positions that even very short games give one.
const POSITIONS_PER_CAPPED_STEP: usize = 250;

struct SelfTest<'a> {
    session: Session<'a>,
    catalog: &'a dyn Catalog,
    driver: &'static dyn Driver,
    machine: Machine,
    /// The devices, as `--device` takes them.
    devices: String,
    /// The game of the steps that any game would do for.
    main_game: AnyGame,
}

pub fn run(catalog: &dyn Catalog, devices: Option<String>) -> Result<Output> {
    let driver = libtorch::needed_for("doctor --full")?;
    let found = Machine::new("auto", None)?.main_device();
    let usual = if found.is_gpu() { found.to_string() } else { "cpu:0,1".into() };
    let devices = devices.unwrap_or(usual).replace(' ', "");
    let machine = Machine::new(&devices, None).map_err(|error| error.at("--device"))?;
    ensure!(machine.is_pipelined(), "--device: the self-test needs a GPU, or cpu:0,1 to stand in");
    console::say(format!("testing libtorch {} on {}", driver.version(), machine.describe()));
    let stop = signals::watch()?;
    let session = Session::new(std::env::current_exe()?, &stop)?;
    let test =
        SelfTest { session, catalog, driver, machine, devices, main_game: catalog.main_game()? };

    let mut steps = Vec::new();
    let mut step =
        |name: &str, work: &dyn Fn() -> Result<String>| steps.push(test.session.step(name, work));
    step("the devices", &|| test.devices());
    for blocks in [BlockType::Residual, BlockType::Bottleneck, BlockType::Pointwise] {
        step(&format!("{blocks:?} blocks").to_lowercase(), &|| test.block_type(blocks));
    }
    for game in catalog.examples()? {
        step(&format!("training {game}"), &|| test.new_run(&game));
    }
    step("resuming", &|| test.resuming());
    step("growth", &|| test.growth());
    step("the trial of a growth", &|| test.trial());
    step("--from", &|| test.starting_from_a_checkpoint());
    step("the teacher", &|| test.teacher());
    step("a timed match", &|| test.timed_match());
    step("a worker", &|| test.worker());
    for cap in if test.has_gpu() { GPU_CAPS } else { CPU_CAPS } {
        step(&format!("a cap of {cap} MB"), &|| test.short_of_memory(cap));
    }
    if test.has_gpu() {
        step("the default settings", &|| test.default_run());
    }

    let failed: Vec<_> = steps.iter().filter(|step| !step.ok).map(|step| &*step.name).collect();
    let seconds: f64 = steps.iter().map(|step| step.seconds).sum();
    let text = format!(
        "{} of {} steps passed in {seconds:.0} s.",
        steps.len() - failed.len(),
        steps.len()
    );
    let json = json!({ "ok": failed.is_empty(), "device": test.devices, "seconds": seconds, "steps": steps });
    let failure =
        (!failed.is_empty()).then(|| anyhow!("the self-test failed: {}", failed.join("; ")));
    Ok(Output { text, json, failure })
}

/// The steps. Each returns what it found.
impl SelfTest<'_> {
    fn devices(&self) -> Result<String> {
        let report = self.session.command("doctor")?.json;
        let verdicts = report["fast_paths"].as_array().context("doctor lists no fast paths")?;
        ensure!(
            verdicts.iter().all(|it| it["is_wrong"] == false),
            "a fast path is wrong: {verdicts:?}"
        );
        Ok(format!(
            "each equals the CPU; the fast paths of a default run: {}",
            report["fast_paths"]
        ))
    }

    /// Both passes equal the CPU's in every precision, and so does each fast path.
    fn block_type(&self, blocks: BlockType) -> Result<String> {
        let game = &self.main_game.environment().encoding();
        let device = self.machine.main_device();
        let precisions = [Precision::F32, Precision::F16, Precision::Bf16];
        for precision in
            precisions.into_iter().filter(|it| self.driver.precisions(device).contains(it))
        {
            let check = self.driver.check_device(game, blocks, device, precision)?;
            ensure!(check.passed, "the results differ from the CPU's: {check:?}");
        }
        let verdicts = self.try_fast_paths(blocks)?;
        for verdict in &verdicts {
            let has_run = verdict.speed_up.is_some();
            ensure!(!verdict.is_wrong && (has_run || !self.has_gpu()), "{verdict}");
        }
        let tried = verdicts.iter().filter(|it| it.speed_up.is_some()).map(|it| it.path);
        Ok(format!("equal results with {}", tried.collect::<Vec<_>>().join(", ")))
    }

    fn new_run(&self, game: &AnyGame) -> Result<String> {
        if let Some(small) = game.environment().smaller() {
            return self.small_board(game, &*small);
        }
        let run = folder_of(game);
        self.train(
            game,
            &run,
            &format!("--games {} {SMALL_NETWORK}", games_of(game.environment())),
        )?;
        self.check_learned(game, &run)
    }

    /// So short a run learns little on the large board, but it must keep what it learned on the `small` one.
    fn small_board(&self, game: &AnyGame, small: &dyn Environment) -> Result<String> {
        let run = folder_of(game);
        // The small board has the machine's own defaults, and a GPU's larger batch takes more games.
        let games = games_of(small) * if self.has_gpu() { 10 } else { 1 };
        let options = format!(
            "--games {games} {SMALL_NETWORK} --set run.batch=0 --set replay.min_window={} \
            --set selfplay.simulations=2 --set training.samples_per_position=0.1",
            4 * games
        );
        self.train(game, &run, &options)?.note(&format!("going on with {game}"))?;
        let kept = match self.catalog.find(&small.name()) {
            Ok(small) => self.check_beats_untrained(&small, &run)?,
            Err(_) => "which this program does not play".into(),
        };
        Ok(format!("on {}, {kept}; {}", small.name(), self.check_outputs(game, &run)?))
    }

    fn resuming(&self) -> Result<String> {
        let game = &self.main_game;
        let run = folder_of(game);
        let before = self.session.command(&format!("status {run}"))?;
        let resumed =
            self.train(game, &run, &format!("--games {}", games_of(game.environment()) * 9 / 8))?;
        resumed
            .note(&format!("at {} games, step {}", before.json["games"], before.json["steps"]))?;
        ensure!(resumed.number("steps")? > before.number("steps")?, "it took no more steps");
        self.check_learned(game, &run)
    }

    /// A network that is nearly old enough grows while self-play and training are under way.
    fn growth(&self) -> Result<String> {
        let game = &self.main_game;
        let young = self.newest(&folder_of(game))?;
        let small = young.weights.architecture;
        let due = GrowthSettings::due_age(small.size(), &game.environment().shape());
        let age = due - POSITIONS as u64 / 6;
        Checkpoint { age, ..young }.write(&self.session.path("aged.safetensors"))?;
        let options = format!(
            "--from aged.safetensors --games {} {SMALL_NETWORK} --set growth.network=true",
            games_of(game.environment()) / 3
        );
        let trained = self.train(game, "grown", &options)?;
        let grown = self.newest("grown")?.weights.architecture;
        ensure!(grown.size() > small.size(), "the network is still {small}");
        Ok(format!("{}; {}", trained.note("growing")?, self.check_learned(game, "grown")?))
    }

    /// A trial lasts in proportion to the weights, so this one starts from a tiny network that is due to grow.
    fn trial(&self) -> Result<String> {
        let game = &self.main_game;
        let trained = self.newest(&folder_of(game))?;
        let tiny = Architecture { blocks: 1, channels: 2, ..trained.weights.architecture };
        let age = GrowthSettings::due_age(tiny.size(), &game.environment().shape());
        let parent = Checkpoint { age, weights: Weights::initial(tiny, 1), ..trained };
        parent.write(&self.session.path("tiny.safetensors"))?;
        let options = format!(
            "--from tiny.safetensors --games {} --set network.channels=2 --set growth.network=true",
            games_of(game.environment()) * age as usize / POSITIONS
        );
        let tried = self.train(game, "tried", &options)?;
        let verdict = tried.note("against the one before it")?;
        Ok(format!("{verdict}; {}", self.check_outputs(game, "tried")?))
    }

    /// On a GPU the network grows at once, to the size that suits the machine.
    fn starting_from_a_checkpoint(&self) -> Result<String> {
        let game = &self.main_game;
        let parent = self.newest(&folder_of(game))?;
        parent.write(&self.session.path("parent.safetensors"))?;
        let options =
            format!("--from parent.safetensors --games {}", games_of(game.environment()) / 4);
        self.train(game, "child", &options)?;
        let network = self.newest("child")?.weights.architecture;
        let has_grown = network.size() > parent.weights.architecture.size();
        ensure!(has_grown == self.has_gpu(), "the network is {network}");
        Ok(format!("{network}; {}", self.check_learned(game, "child")?))
    }

    fn teacher(&self) -> Result<String> {
        let game = &self.main_game;
        let options = format!(
            "--from {} --games 0 --set network.block=bottleneck --set training.samples_per_position=2",
            folder_of(game)
        );
        self.train(game, "taught", &options)?.note("the teacher is done")?;
        self.check_learned(game, "taught")
    }

    fn timed_match(&self) -> Result<String> {
        let run = folder_of(&self.main_game);
        let played = self.session.command(&format!(
            "match {run},tc=2+0.05 random --games 4 --device {}",
            self.devices
        ))?;
        ensure!(played.json["forfeits"] == json!([]), "forfeits: {}", played.json["forfeits"]);
        let score = played.number("score")?;
        ensure!(score >= LEARNED, "it scores only {} against random moves", percent(score));
        Ok(format!("it scores {} against random moves, and never loses on time", percent(score)))
    }

    fn worker(&self) -> Result<String> {
        let game = &self.main_game;
        let games = games_of(game.environment()) * 2 / 3;
        let options = format!("--store store --games {games} {SMALL_NETWORK}");
        let learner = self.session.start(&self.train_command(game, "learner", &options))?;
        self.session.command(&format!("worker --store store --device {}", self.devices))?;
        let trained = self.session.wait(learner)?;
        ensure!(trained.number("games_set_aside")? == 0.0, "the learner refused some games");
        self.check_learned(game, "learner")
    }

    /// A batch whose activations alone need more than `cap` megabytes is learned from in pieces.
    fn short_of_memory(&self, cap: usize) -> Result<String> {
        let game = &self.main_game;
        let (blocks, channels) = if self.has_gpu() { (10, 128) } else { (4, 32) };
        // Each convolution keeps its input and its output for the backward pass, at two bytes a number or more.
        let bytes_per_sample = 2 * blocks * 2 * game.environment().shape().squares() * channels * 2;
        let batch = ((cap << 20) / bytes_per_sample).min(1 << 16);
        let games = games_of(game.environment()) / 12;
        let run = format!("capped-{cap}");
        let options = format!(
            "--games {games} --device-memory {cap} --set network.blocks={blocks} --set network.channels={channels} \
            --set training.batch={batch} --set training.samples_per_position={}",
            batch.div_ceil(POSITIONS_PER_CAPPED_STEP)
        );
        let trained = self.train(game, &run, &options)?;
        let warning = trained.note("out of memory; training on")?;
        Ok(format!("{warning}; {}", self.check_outputs(game, &run)?))
    }

    /// A default run starts and plays. Its figures are for the log.
    fn default_run(&self) -> Result<String> {
        let Self { main_game, devices, .. } = self;
        let trained = self
            .session
            .command(&format!("train {main_game} --dir default --time 45s --device {devices}"))?;
        let rows = sparring_metrics::read(&RunFolder::open(&self.session.path("default"))?)?;
        ensure!(rows.iter().any(|row| row.evals_per_second > 0.0), "it evaluated nothing");
        Ok(format!("{}\n{}", trained.json, trained.notes))
    }
}

/// What the steps share.
impl SelfTest<'_> {
    fn has_gpu(&self) -> bool {
        self.machine.has_gpu()
    }

    /// Tries every fast path on a small network of these `blocks`, even if the device is a CPU.
    fn try_fast_paths(&self, blocks: BlockType) -> Result<Vec<Verdict>> {
        let game = &self.main_game.environment().encoding();
        let device = self.machine.main_device();
        let plain = Placement::plain(device, self.driver.precisions(device)[0]);
        let backend =
            self.driver.backend(Placement { fast_paths: true, training_precision: None, ..plain });
        let weights = Weights::for_checks(Architecture::for_checks(&game.shape, blocks));
        let mut verdicts = backend.serve(game, &weights)?.report().fast_paths;
        let settings = TrainingSettings { batch: 64, ..TrainingSettings::default() };
        let learner =
            backend.learner(game, &Snapshot::fresh(weights), settings, thread_pool(1)?)?;
        verdicts.extend(learner.fast_paths);
        Ok(verdicts)
    }

    fn train_command(&self, game: &AnyGame, run: &str, options: &str) -> String {
        format!("train {game} --dir {run} --device {} {QUICK} {options}", self.devices)
    }

    fn train(&self, game: &AnyGame, run: &str, options: &str) -> Result<Finished> {
        let trained = self.session.command(&self.train_command(game, run, options))?;
        ensure!(trained.number("steps")? > 0.0, "it took no training step:\n{}", trained.notes);
        ensure!(
            !trained.notes.contains("its results differ"),
            "a fast path is wrong:\n{}",
            trained.notes
        );
        Ok(trained)
    }

    fn newest(&self, run: &str) -> Result<Checkpoint> {
        RunFolder::open(&self.session.path(run))?.read_newest_checkpoint(&mut console::warn)
    }

    fn check_learned(&self, game: &AnyGame, run: &str) -> Result<String> {
        let strength = self.check_beats_untrained(game, run)?;
        Ok(format!("{strength}; {}", self.check_outputs(game, run)?))
    }

    /// Checks that the run's bare policy, played on the CPU, beats an untrained network.
    fn check_beats_untrained(&self, game: &AnyGame, run: &str) -> Result<String> {
        let trained = self.newest(run)?;
        let weights = Weights::initial(trained.weights.architecture, 1);
        Checkpoint { weights, ..trained }.write(&self.session.path("untrained.safetensors"))?;
        let players = format!("{run},sims=0 untrained.safetensors,sims=0");
        let played = self
            .session
            .command(&format!("match {players} --game {game} --games 400 --device cpu"))?;
        let score = played.number("score")?;
        let said = format!("it scores {} against an untrained network", percent(score));
        ensure!(score >= LEARNED, "{said}");
        Ok(said)
    }

    /// Checks that the run's network gives the same outputs on the device as on the CPU's own kernels.
    fn check_outputs(&self, game: &AnyGame, run: &str) -> Result<String> {
        let game = &game.environment().encoding();
        let network = Arc::new(Folded::new(&self.newest(run)?.weights));
        let outputs = |backend: &dyn Backend| -> Result<_> {
            let mut batch = game.sample_batch(256, 0);
            backend.evaluators(network.clone())(game)?.evaluate(&mut batch)?;
            Ok([batch.logits, batch.values.into_flattened()])
        };
        let on_device = self.machine.backend_for_players()?.context("there is no device")?;
        let pairs = outputs(&*on_device)?.into_iter().zip(outputs(&Simd::Float)?);
        let errors: Vec<_> =
            pairs.map(|(actual, expected)| relative_error(&actual, &expected)).collect();
        ensure!(
            errors.iter().all(|&error| error < TOLERANCE),
            "its outputs differ from the CPU's by {errors:?}"
        );
        Ok(format!(
            "its outputs are within {:.0e} of the CPU's",
            errors.into_iter().fold(0.0, f64::max)
        ))
    }
}

/// The folder of a game's first run. A colon would make it read as `RUN:best` does.
fn folder_of(game: &AnyGame) -> String {
    format!("run-{game}").replace(':', "-")
}

/// The games that give about [`POSITIONS`], if each has a ply for every two squares.
fn games_of(game: &dyn Environment) -> usize {
    2 * POSITIONS / game.shape().squares()
}
