use std::sync::atomic::{AtomicU32, Ordering};

use sparring_games::Game;

use super::adam::Step;
use super::*;
use crate::file::random_positions;
use crate::student::{ACTIVATION_SCALE, STRIP, WEIGHT_SCALE};
use crate::variant::with_game;
use crate::{Cost, Nnue, Variant};

/// A student of two strips is quick, and still adds several up.
fn narrow_student(variant: Variant) -> Student {
    let mut student = Student::new(variant);
    student.strips.truncate(2);
    student
}

fn positions(variant: Variant) -> Labels {
    with_game!(variant, game => random_positions(game, variant))
}

fn batch_of(variant: Variant, labels: &Labels) -> Batch {
    Batch::new(variant, &unchanged(labels).collect::<Vec<_>>())
}

/// The mean cross-entropy, by the student's plain forward pass.
fn loss(student: &Student, labels: &Labels) -> f64 {
    let of_position = |index| {
        let score = f64::from(expected_score(student.evaluate(labels.board(index))));
        let target = f64::from(expected_score(labels.logit(index)));
        -target * score.ln() - (1.0 - target) * (1.0 - score).ln()
    };
    (0..labels.len()).map(of_position).sum::<f64>() / labels.len() as f64
}

fn steepest(gradients: &[f32]) -> usize {
    (0..gradients.len()).max_by(|&a, &b| gradients[a].abs().total_cmp(&gradients[b].abs())).unwrap()
}

#[test]
fn every_layer_has_the_gradient_of_the_plain_forward_pass() {
    for variant in Variant::ALL {
        let labels = positions(variant);
        let batch = batch_of(variant, &labels);
        let mut student = narrow_student(variant);
        let mut trainer = Trainer::new(&student);
        let head = trainer.forward(&student, &batch).gradient;
        trainer.backward(&mut student, &batch, None);

        // The weights are rounded, so each is changed by a whole number of its steps.
        let hidden_step = 1.0 / WEIGHT_SCALE;
        let accumulator_step = 2.0 / ACTIVATION_SCALE;
        let check = |gradient: f32, step: f32, weight: &dyn Fn(&mut Student) -> &mut f32| {
            let [lower, higher] = [-1.0, 1.0].map(|sign| {
                let mut changed = student.clone();
                *weight(&mut changed) += sign * step;
                loss(&changed, &labels)
            });
            let slope = (higher - lower) as f32 / (2.0 * step);
            assert!((slope / gradient - 1.0).abs() < 0.15, "{variant:?}: {slope}, not {gradient}");
        };
        let mut start = 0;
        for size in [16, 16 * 32, 32, 32, 1, head.linear.len()] {
            let index = start + steepest(&head.weights()[start..start + size]);
            check(head.weights()[index], hidden_step, &|student| {
                &mut student.head.weights_mut()[index]
            });
            start += size;
        }
        let gradients: &[f32] = bytemuck::cast_slice(&trainer.strips[1].gradient);
        let bias = student.strips[1].bias_row();
        // These are the three kinds of factor in Crazyhouse, the bias, and both halves of the first layer.
        for rows in
            [0, bias / 12, bias / 2, bias * 5 / 6, bias, bias + 1, bias + 17, bias + 33].windows(2)
        {
            let index = rows[0] * STRIP + steepest(&gradients[rows[0] * STRIP..rows[1] * STRIP]);
            let step = if rows[0] > bias { hidden_step } else { accumulator_step };
            check(gradients[index], step, &|it| {
                &mut it.strips[1].rows[index / STRIP].0[index % STRIP]
            });
        }
    }
}

#[test]
fn a_student_fits_its_labels_and_survives_its_files() {
    for variant in Variant::ALL {
        let batch = batch_of(variant, &positions(variant));
        let mut student = narrow_student(variant);
        let mut trainer = Trainer::new(&student);
        let before = trainer.forward(&student, &batch).error;
        let pace = Pace::new(variant, &student.history);
        for count in 1..=200 {
            trainer.step(&mut student, &batch, pace.step(count, 0.0));
        }
        let stored = Student::parse(&student.to_bytes().unwrap(), "".as_ref()).unwrap();
        let after = trainer.forward(&stored, &batch).error;
        assert!(after < before / 2.0, "{variant:?}: from {before} to {after}");
        Nnue::new(&stored).unwrap();
    }
}

#[test]
fn a_filter_learns_everywhere_what_one_corner_has_shown_it() {
    let variant = Variant::Clobber10;
    let mut labels = Labels::new(variant);
    with_game!(variant, game => {
        let corner = game.parse_fen("10/10/10/10/10/10/10/10/10/Pp8 w").unwrap();
        labels.push(&game.diagram(&corner), 1.0);
    });
    let before = narrow_student(variant);
    let mut student = before.clone();
    let step = Step { count: 1, learning_rate: 0.01, weight_decay: 0.0 };
    Trainer::new(&student).step(&mut student, &batch_of(variant, &labels), step);

    // No stone was near the centres of these channels, which are e5 and f6.
    let changes = |centre: usize| {
        [centre - 1, centre, centre + 1, 100 + centre - 1, 100 + centre, 100 + centre + 1].map(
            |row| {
                let weight = |student: &Student| student.strips[1].rows[row].0[centre - STRIP];
                weight(&student) - weight(&before)
            },
        )
    };
    assert!(changes(44).iter().any(|change| change.abs() > 0.005), "{:?}", changes(44));
    assert_eq!(changes(44), changes(55));

    // The first layer adds up a hundred such changes, so each must be small.
    let first_layer = |student: &Student| {
        let strip = &student.strips[1];
        strip.rows[strip.first_layer_row(0, 0)..].iter().flat_map(|row| row.0).collect::<Vec<_>>()
    };
    let pairs = first_layer(&student).into_iter().zip(first_layer(&before));
    let largest = pairs.map(|(after, before)| (after - before).abs()).fold(0.0, f32::max);
    assert!(largest > 0.0 && largest < step.learning_rate / 10.0, "{largest}");
}

#[test]
fn an_epoch_draws_each_label_of_many_shards_once_and_none_that_is_held_out() {
    const SHARDS: usize = 70;
    let directory = tempfile::tempdir().unwrap();
    let variant = Variant::Clobber;
    let (folder, _) = Folder::open(directory.path(), variant, 0, None).unwrap();
    let labelled = |score: f32| {
        let mut labels = Labels::new(variant);
        with_game!(variant, game => labels.push(&game.diagram(&game.start()), score));
        labels
    };
    let mut expected = Vec::new();
    for shard in 1..=SHARDS {
        let training = labelled(shard as f32 / 100.0);
        folder.add_shard(Cost::default(), &labelled(0.99), &training).unwrap();
        expected.push(training.logit(0));
    }
    let mut window = Window::new(&folder).unwrap();
    for _epoch in 0..2 {
        let draw = |_| window.draw(1).unwrap().samples[0].logit;
        let mut drawn: Vec<f32> = (0..SHARDS).map(draw).collect();
        drawn.sort_by(f32::total_cmp);
        assert_eq!(drawn, expected);
    }
}

#[test]
fn a_student_that_is_no_better_than_a_constant_is_refused_and_not_saved() {
    let variant = Variant::Clobber;
    let labelled = |scores: [f32; 2]| {
        let mut labels = Labels::new(variant);
        with_game!(variant, game => {
            for (fen, score) in ["5/5/5/5/5/PpP2 w", "5/5/5/5/5/Pp3 w"].into_iter().zip(scores) {
                labels.push(&game.diagram(&game.parse_fen(fen).unwrap()), score);
            }
        });
        labels
    };
    for (training, has_learned) in [([0.2, 0.8], true), ([0.5, 0.5], false)] {
        let directory = tempfile::tempdir().unwrap();
        let first = Some(narrow_student(variant));
        let (folder, mut student) = Folder::open(directory.path(), variant, 0, first).unwrap();
        folder.add_shard(Cost::default(), &labelled([0.2, 0.8]), &labelled(training)).unwrap();
        let steps = AtomicU32::new(0);
        let stop = || steps.fetch_add(1, Ordering::Relaxed) >= JUDGED_STEPS;
        let end = Instant::now() + Duration::from_secs(3600);
        let result = train(&folder, &mut student, end, &stop, &mut drop);
        let saved = Folder::student_in(directory.path()).unwrap().history.held_out_error;
        assert_eq!([result.is_ok(), saved.is_some()], [has_learned; 2], "{result:?}");
    }
}

#[test]
fn a_student_counts_its_samples_across_calls_and_folders() {
    let variant = Variant::Clobber;
    let labels = positions(variant);
    let mut student = narrow_student(variant);
    for call in 1..=2 {
        let directory = tempfile::tempdir().unwrap();
        let (folder, mut copy) = Folder::open(directory.path(), variant, 0, Some(student)).unwrap();
        folder.add_shard(Cost::default(), &labels, &labels).unwrap();
        train(&folder, &mut copy, Instant::now(), &|| false, &mut drop).unwrap();
        student = Folder::student_in(directory.path()).unwrap();
        assert_eq!(student.history.samples, call * labels.len() as u64);
    }
}
