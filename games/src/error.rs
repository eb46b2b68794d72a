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

/// "did you mean …?" with the known name nearest to `typed`.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed: String = typed.chars().take(80).collect();
    let likeness = |name: &str| {
        let last_part = name.rsplit('.').next().unwrap_or(name);
        strsim::normalized_damerau_levenshtein(&typed, name)
            .max(strsim::normalized_damerau_levenshtein(&typed, last_part))
    };
    let nearest = known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    format!("did you mean '{}'?", nearest.unwrap_or_default())
}
