//! The error for a mistake in the user's input. A program exits with status 2 on it, and with 1 on any
//! other error.

use std::cmp::Ordering;
use std::fmt::Display;

/// A mistake in what the user typed or handed over, as opposed to a failure of the system.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

impl BadInput {
    /// Names the place of the mistake, such as a file and line.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        Self(format!("{place}: {self}"))
    }
}

/// Formats a [`BadInput`].
#[macro_export]
macro_rules! bad_input {
    ($($message:tt)*) => { $crate::BadInput(format!($($message)*)) };
}

/// Returns a [`BadInput`] error from the enclosing function.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::bad_input!($($message)*).into()) };
}

/// Returns "did you mean …?" with a known name that is near to `typed`, or else lists the known names.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const NEAR: f64 = 0.6;
    let typed = typed.chars().take(80).collect::<String>().to_lowercase();
    let mut known: Vec<_> = known.into_iter().collect();
    // Names in one section share their prefix, so the part after the last dot is compared first.
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let [own, other] = [&typed, &name].map(|name| name.rsplit('.').next().unwrap_or(name));
        let is_part = own.len() >= 3
            && other.split(['_', ' ']).chain([other]).any(|word| word.starts_with(own));
        let nearness = strsim::normalized_damerau_levenshtein(own, other);
        (
            nearness.max(if is_part { NEAR } else { 0.0 }),
            if typed.contains('.') {
                strsim::normalized_damerau_levenshtein(&typed, &name)
            } else {
                0.0
            },
        )
    };
    let order =
        |a: &&&str, b: &&&str| likeness(a).partial_cmp(&likeness(b)).unwrap_or(Ordering::Equal);
    if let Some(nearest) = known.iter().max_by(order).filter(|name| likeness(name).0 >= NEAR) {
        return format!("did you mean '{nearest}'?");
    }
    let section = |name: &str| name.split_once('.').map(|(section, _)| section.to_owned());
    if section(&typed).is_some() && known.iter().any(|name| section(name) == section(&typed)) {
        known.retain(|name| section(name) == section(&typed));
    }
    if known.is_empty() {
        "there are none".into()
    } else {
        format!("the valid ones are {}", known.join(", "))
    }
}
