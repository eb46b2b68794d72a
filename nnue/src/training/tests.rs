use sparring_games::Game;

use super::*;
use crate::file::random_positions;
use crate::labels::expected_score;
use crate::student::{STRIP, WEIGHT_SCALE};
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

        // A hidden layer's weights are rounded, so nothing smaller than their step would show.
        let check = |gradient: f32, weight: &dyn Fn(&mut Student) -> &mut f32| {
            let [lower, higher] = [-1.0, 1.0].map(|sign| {
                let mut changed = student.clone();
                *weight(&mut changed) += sign / WEIGHT_SCALE;
                loss(&changed, &labels)
            });
            let slope = (higher - lower) as f32 * WEIGHT_SCALE / 2.0;
            assert!((slope / gradient - 1.0).abs() < 0.15, "{variant:?}: {slope}, not {gradient}");
        };
        let mut start = 0;
        for size in [16, 16 * 32, 32, 32, 1, head.linear.len()] {
            let index = start + steepest(&head.weights()[start..start + size]);
            check(head.weights()[index], &|student| &mut student.head.weights_mut()[index]);
            start += size;
        }
        let gradients: &[f32] = bytemuck::cast_slice(&trainer.strips[1].gradient);
        let bias = student.strips[1].bias_row();
        // These are the three kinds of factor in Crazyhouse, the bias, and both halves of the first layer.
        for rows in
            [0, bias / 12, bias / 2, bias * 5 / 6, bias, bias + 1, bias + 17, bias + 33].windows(2)
        {
            let index = rows[0] * STRIP + steepest(&gradients[rows[0] * STRIP..rows[1] * STRIP]);
            check(gradients[index], &|it| &mut it.strips[1].rows[index / STRIP].0[index % STRIP]);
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
        for count in 1..=200 {
            trainer.step(&mut student, &batch, schedule(count, 0.0));
        }
        let stored = Student::parse(&student.to_bytes().unwrap(), "".as_ref()).unwrap();
        let after = trainer.forward(&stored, &batch).error;
        assert!(after < before / 2.0, "{variant:?}: from {before} to {after}");
        Nnue::new(&stored).unwrap();
    }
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
