//! The loss, as a mean over the batch:
//!
//! `policy + value_weight · (value + 2 · margin) + move_value_weight · move values
//! + soft_policy_weight · soft policy`
//!
//! The policy and value terms are AlphaZero's cross-entropies (Silver et al., 2018), with the value as
//! win, draw and loss. The margin and the moves' values take Huber losses. The soft policy is
//! KataGo's auxiliary target, which makes the network tell apart the moves that are not the best.
//!
//! A policy's log-likelihood is `Σ target · ln p` over the moves that search tried, plus `rest · ln Σ p`
//! over the untried ones. Here `p` is the softmax over legal moves, and `rest` is what the targets lack
//! of 1. Search says how much the untried moves deserve together, and nothing about how to share it.

/// The Huber loss is `e² / 2` for an error `|e| ≤ δ`, and `δ · (|e| − δ / 2)` beyond (Huber, 1964). The
/// margin's δ is in units of `Shape::margin_unit`.
pub const MARGIN_HUBER_DELTA: f64 = 0.5;
pub const MARGIN_WEIGHT: f64 = 2.0;
/// A loss and a win are 2 apart, so only the margin's part of a utility can make an error larger than δ.
pub const MOVE_VALUE_HUBER_DELTA: f64 = 2.0;
/// A position's move values count as their mean times this, so that its weight does not depend on how
/// many moves search tried.
pub const MOVE_VALUE_FACTOR: f64 = 8.0;
/// The soft policy's target is in proportion to `policy^(1 / temperature)`.
pub const SOFT_POLICY_TEMPERATURE: f64 = 4.0;

/// The policy, value, margin and move value terms, without their weights.
pub type Losses = [f64; 4];
