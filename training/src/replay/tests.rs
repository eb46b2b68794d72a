use sparring_games::{Clobber, Crazyhouse, Outcome, Side, random};
use sparring_records::{SearchInfo, StoredGames, arrays, positions};

use super::*;
use crate::{Machine, TrainingJob};

fn searched(mover: Side, proved: bool) -> Option<SearchInfo> {
    Some(SearchInfo { mover, proved, network_step: None })
}

#[test]
fn a_position_is_drawn_with_its_td_lambda_target() {
    let game = &Crazyhouse;
    let mut state = game.start();
    let mut record = Record::default();
    // Each ply has the mover's chance to win by search, and whether that is proved.
    let plies = [("e4", 0.6, false), ("e5", 0.0, true), ("d4", 0.2, false), ("d5", 0.4, false)];
    for (ply, (text, win, proved)) in (0..).zip(plies) {
        let choice = game.parse_move(&state, text).unwrap();
        let mut target = TrainingTarget::new(ply, Vec::new(), [win, 0.0, 1.0 - win, 0.0]);
        target.search = searched(game.mover(&state), proved);
        record.targets.push(target);
        record.actions.push(game.action(&state, choice));
        game.play(&mut state, choice);
    }
    let black_wins = Some(Outcome::win(Side::Black));
    for (outcome, lambda, expected) in [
        (black_wins, 0.0, [0.6, 0.0, 0.2, 0.4]),
        (black_wins, 0.5, [0.8, 0.0, 0.25, 0.7]),
        (black_wins, 1.0, [1.0, 0.0, 0.0, 1.0]),
        (None, 0.5, [0.8, 0.0, 0.4, 0.4]),
    ] {
        // The buffer overflows, and holds a newer game too.
        let mut buffer = ReplayBuffer::new(game, 10, lambda);
        record.outcome = outcome;
        (0..4).for_each(|_| buffer.add(&record).unwrap());
        for (drawn, win) in buffer.spread(10).values[2..6].iter().zip(expected) {
            assert!((drawn[0] - win).abs() < 1e-6, "λ {lambda}: {drawn:?}");
        }
    }
}

#[test]
fn it_gives_back_the_newest_positions_in_little_memory() {
    let game = &Crazyhouse;
    let mut expected = Vec::new();
    let mut buffer = ReplayBuffer::new(game, 300, 0.9);
    for seed in 0..30 {
        let mut state = game.start();
        let mut record = Record::default();
        let moves = random::play_random_moves(
            game,
            &mut game.start(),
            40,
            &mut random::stream(seed, "", &[]),
        );
        for (ply, choice) in (0..).zip(moves) {
            let action = game.action(&state, choice);
            let value = [seed as f32, ply.into(), 0.0, 0.0];
            let policy = vec![MoveTarget::new(action, 1.0, None)];
            record.targets.push(TrainingTarget::new(ply, policy, value));
            record.actions.push(action);
            expected.push((game.fen(&state), action, value));
            game.play(&mut state, choice);
        }
        buffer.add(&record).unwrap();
    }
    let held = buffer.positions.iter();
    let held = held.map(|at| (game.fen(&buffer.state(at)), at.policy[0].action(), at.value));
    assert_eq!(held.collect::<Vec<_>>(), expected[expected.len() - 300..]);
    assert!(buffer.bytes() / buffer.positions() < BYTES_PER_POSITION);
}

#[test]
fn the_untried_moves_get_everything_if_all_tried_ones_lose_and_the_position_is_not_lost() {
    let game = &Crazyhouse;
    let actions: Vec<_> =
        game.moves(&game.start()).into_iter().map(|m| game.action(&game.start(), m)).collect();
    for (loss, proved, expected) in
        [(0.9, false, PolicyLabel::Untried), (1.0, true, PolicyLabel::Ignored)]
    {
        let refuted = actions[..5].iter().map(|&action| MoveTarget::new(action, 0.0, Some(-1.0)));
        let mut target = TrainingTarget::new(0, refuted.collect(), [1.0 - loss, 0.0, loss, 0.0]);
        target.search = searched(Side::White, proved);
        let outcome = Some(Outcome::win(Side::Black));
        let record =
            Record { start: None, actions: vec![actions[0]], targets: vec![target], outcome };
        let mut buffer = ReplayBuffer::new(game, 1, 1.0);
        buffer.add(&record).unwrap();
        let labels: Vec<_> = buffer.spread(1).moves.iter().map(|label| label.policy).collect();
        assert_eq!(labels, [&[PolicyLabel::Share(0.0); 5][..], &[expected; 15]].concat());
    }
}

#[test]
fn the_policy_turns_with_the_board() {
    let game = &Clobber::<1>::new("clobber:3x3".parse().unwrap());
    let state = game.parse_fen("3/p2/Ppp w").unwrap();
    let action = game.action(&state, game.parse_move(&state, "a1b1").unwrap());
    let policy = [MoveTarget::new(action, 1.0, None)].into_iter().collect();
    let position = Position { game: 0, ply: 0, has_policy: true, policy, value: [0.0; 4] };
    for &symmetry in game.symmetries(&state) {
        let mut samples = Samples::default();
        ReplayBuffer::new(game, 1, 1.0).push(&mut samples, &position, &state, symmetry);
        let taught = samples.moves.iter().position(|it| it.policy == PolicyLabel::Share(1.0));
        let action = usize::from(samples.batch.actions[taught.unwrap()]);
        let from = action / 4;
        let to = from.wrapping_add_signed([3, 1, -3, -1][action % 4]);
        assert_eq!([from, to], [0, 1].map(|at| symmetry.apply(at, 3, 3)));
        let own_stone = samples.batch.inputs[from * game.shape().planes.len() + 1];
        assert_eq!(own_stone, 1);
    }
}

#[test]
fn exported_arrays_are_what_the_trainer_sees() {
    let game = &Crazyhouse;
    let folder = tempfile::tempdir().unwrap();
    let mut job = TrainingJob::new(folder.path(), Machine::new("cpu", Some(1)).unwrap());
    let settings = ["seed=1", "network.blocks=1", "network.channels=8", "run.batch=4"];
    job.overrides.assignments = settings.map(String::from).into();
    job.games = Some(3);
    job.run(game, &|| false, &mut |_| {}).unwrap();
    let mut games = StoredGames::open(folder.path(), None).unwrap();
    let mut compared = 0;
    while let Some(record) = games.next_game().unwrap() {
        let mut buffer = ReplayBuffer::new(game, 1000, games.td_lambda);
        buffer.add(&record).unwrap();
        let seen = buffer.spread(buffer.positions());
        for (at, position) in positions(game, &record, games.td_lambda).unwrap().iter().enumerate()
        {
            let row = |name: &str| {
                let array = arrays(game, 0).into_iter().find(|array| array.name == name).unwrap();
                let mut bytes = Vec::new();
                array.write(game, position, 0, &mut bytes);
                bytes
            };
            let floats = |name| -> Vec<f32> {
                row(name).as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
            };
            let planes = game.shape().planes.len();
            let by_square = &seen.batch.inputs[at * 64 * planes..][..64 * planes];
            let by_plane = (0..planes).flat_map(|plane| by_square[plane..].iter().step_by(planes));
            assert!(row("planes").iter().eq(by_plane));
            assert_eq!(floats("value"), seen.values[at][..3]);
            let policy = floats("policy");
            let tried = row("tried");
            for index in seen.batch.span(at) {
                let action = usize::from(seen.batch.actions[index]);
                let PolicyLabel::Share(share) = seen.moves[index].policy else {
                    assert_eq!(tried[action], 0);
                    continue;
                };
                assert_eq!(tried[action], 1);
                assert!(!position.has_policy || (policy[action] - share).abs() < 1e-3);
            }
            compared += 1;
        }
    }
    assert!(compared > 20);
}
