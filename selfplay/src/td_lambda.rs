//! The value target: TD(λ) (Sutton, 1988) over search's values.

use sparring_search::Value;

use crate::{Record, TrainingTarget};

/// One step back through a game: `G = (1 − λ) · searched + λ · next`, where `next` is the following
/// position's `G`, or after the last move the result. A game stopped at the length limit has none, so
/// its last value stands, and the limit teaches no draw. A proved value is its own target.
pub fn td_lambda(searched: Value, proved: bool, next: Option<Value>, lambda: f32) -> Value {
    next.filter(|_| !proved).map_or(searched, |next| searched.towards(next, lambda))
}

impl Record {
    /// The value target of each of `targets`, for its mover.
    pub fn value_targets(&self, lambda: f32) -> Vec<[f32; 4]> {
        let step_back = |next: &mut Option<Value>, target: &TrainingTarget| {
            let Some(search) = target.search else {
                *next = None;
                return Some(target.value);
            };
            let searched = Value::new(search.mover, target.value.into());
            let value = td_lambda(searched, search.proved, *next, lambda);
            Some(next.insert(value).seen_by(search.mover).to_array())
        };
        let result = self.outcome.map(Value::from);
        let mut values: Vec<_> = self.targets.iter().rev().scan(result, step_back).collect();
        values.reverse();
        values
    }
}
