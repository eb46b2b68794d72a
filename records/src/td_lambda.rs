//! The value target: TD(λ) (Sutton, 1988) over search's values.

use sparring_search::Value;

use crate::Record;

impl Record {
    /// The value target of each of `targets`, for its mover: `G = (1 − λ) · searched + λ · next`, where
    /// `next` is the following position's `G`, or after the last move the result.
    ///
    /// A proved value is its own target. A game that was stopped at the length limit has no result, so
    /// its last value stands, and the limit teaches no draw.
    pub fn value_targets(&self, lambda: f32) -> Vec<[f32; 4]> {
        let mut values: Vec<_> = self.targets.iter().map(|target| target.value).collect();
        let mut next = self.outcome.map(Value::from);
        for (target, value) in self.targets.iter().zip(&mut values).rev() {
            let Some(search) = target.search else {
                next = None;
                continue;
            };
            let searched = Value::new(search.mover, target.value.into());
            let mixed = next.filter(|_| !search.proved).map(|next| searched.towards(next, lambda));
            *value = next.insert(mixed.unwrap_or(searched)).seen_by(search.mover).to_array();
        }
        values
    }
}
