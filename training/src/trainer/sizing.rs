//! The size of a new run's network on a GPU.
//!
//! While the cores cannot keep the card busy, a larger network costs no time. So a run starts with the smallest
//! network that keeps it busy. The card is timed without fast paths and without training: on an H200 the first
//! added about as much to its speed as the second took.

use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_games::random;
use sparring_network::Architecture;
use sparring_search::{Evaluator, Uniform, catch_panic};
use sparring_selfplay::{Played, SelfPlayConfig, Starts};

use crate::event::Tell;
use crate::{Config, Environment, TrainingEvent, TrainingJob, thread_pool};

/// Each entry is a number of blocks and of channels, and costs less than twice the one before.
const SIZES: [(usize, usize); 8] =
    [(6, 64), (10, 64), (8, 96), (12, 96), (10, 128), (14, 128), (14, 160), (15, 192)];
/// A card counts as busy when the cores can fill this share of its time.
const BUSY: f64 = 0.9;
const HOST_TRIAL: Duration = Duration::from_secs(1);
/// So few games at once that a thread plays several to their end within the trial.
const GAMES_PER_THREAD: usize = 16;

/// Sizes the network of a new run, unless the user has. One that the run starts from grows to that size at once.
pub fn fit_to_gpu(
    game: &dyn Environment,
    job: &TrainingJob,
    settings: &mut Config,
    tell: Tell<'_>,
) -> Result<()> {
    let machine = &job.machine;
    let is_open = job.sizes_network && job.config.is_none() && settings.leaves_size_open();
    if !is_open || !machine.has_gpu() {
        return Ok(());
    }
    let given = settings.network;
    let usual = Config::defaults(game, machine, 0).network;
    let mut network = Architecture { blocks: usual.blocks, channels: usual.channels, ..given };
    network.block = given.block.widened();
    if !settings.chosen.contains("network.stem_kernel") {
        network.stem_kernel = usual.stem_kernel;
    }
    // A learner's games come from other machines' cores, and a simulated GPU takes no notice of the size.
    if machine.main_device().is_gpu() && job.store.is_none() {
        let host_rate = host_rate(game, settings.selfplay, machine.threads)?;
        let encoding = game.encoding();
        let device_rate = |network| {
            let rate = machine.evaluations_per_second(&encoding, network);
            rate.ok().map(|rate| rate * machine.devices.len() as f64)
        };
        network = first_to_keep_busy(network, host_rate, device_rate);
        tell(TrainingEvent::Note(format!(
            "the cores can ask for {host_rate:.0} evaluations a second, which suits {network}"
        )));
    }
    if job.from.is_some() {
        network.blocks = network.blocks.max(given.blocks);
        network.channels = network.channels.max(given.channels);
        if network != given {
            tell(TrainingEvent::Note(format!("growing the network from {given} to {network}")));
        }
    }
    settings.network = network;
    Ok(())
}

/// Returns `layers` at the first of the [`SIZES`] that keeps the devices busy, or else at the last that they can
/// run. Both rates are in evaluations a second.
fn first_to_keep_busy(
    layers: Architecture,
    host_rate: f64,
    device_rate: impl Fn(Architecture) -> Option<f64>,
) -> Architecture {
    let sizes = SIZES.map(|(blocks, channels)| Architecture { blocks, channels, ..layers });
    let mut chosen = sizes[0];
    for network in sizes {
        let Some(rate) = device_rate(network) else { break };
        chosen = network;
        if host_rate >= BUSY * rate {
            break;
        }
    }
    chosen
}

/// The evaluations a second that self-play asks for on all `threads`, if each is answered at once.
fn host_rate(game: &dyn Environment, config: SelfPlayConfig, threads: usize) -> Result<f64> {
    let packing = game.encoding().packing;
    let play = |thread: usize| -> Result<f64> {
        let mut games = game.game_batch(config, &Starts::Standard, GAMES_PER_THREAD);
        games.restart(&[], Vec::new(), random::stream(0, "sizing", &[thread as u64]))?;
        games.batch().pack(&packing);
        let began = Instant::now();
        while began.elapsed() < HOST_TRIAL {
            games.extend(GAMES_PER_THREAD, 1);
            games.fill()?;
            Uniform.evaluate(games.batch())?;
            games.take_answers()?;
        }
        let mut played = Played::default();
        games.hand_over(&mut played);
        Ok(played.counts.evaluations as f64 / began.elapsed().as_secs_f64())
    };
    let pool = thread_pool(threads)?;
    catch_panic(|| pool.broadcast(|thread| play(thread.index())).into_iter().sum())
}

#[cfg(test)]
mod tests {
    use sparring_games::{Crazyhouse, Game};

    use super::*;

    /// The size on a card that evaluates 10 blocks of 128 at `rate`, and has memory for `most_channels`.
    fn size(host_rate: f64, rate: f64, most_channels: usize) -> (usize, usize) {
        let layers = Architecture::new(&Game::shape(&Crazyhouse), 1, 1);
        let chosen =
            first_to_keep_busy(layers, host_rate, |Architecture { blocks, channels, .. }| {
                let cost = (blocks * channels * channels) as f64 / (10.0 * 128.0 * 128.0);
                (channels <= most_channels).then_some(rate / cost)
            });
        (chosen.blocks, chosen.channels)
    }

    #[test]
    fn fewer_cores_or_a_faster_card_get_a_larger_network() {
        assert_eq!(size(500e3, 500e3, 999), (10, 128));
        assert_eq!(size(250e3, 500e3, 999), (14, 160));
        assert_eq!(size(500e3, 50e3, 999), (6, 64));
        assert_eq!(size(1e3, 500e3, 999), (15, 192));
        assert_eq!(size(1e3, 500e3, 100), (12, 96));
    }

    #[test]
    fn the_host_is_timed_on_real_self_play() {
        let config = SelfPlayConfig::new(&Game::shape(&Crazyhouse), 8);
        assert!(host_rate(&Crazyhouse, config, 2).unwrap() > 0.0);
    }
}
