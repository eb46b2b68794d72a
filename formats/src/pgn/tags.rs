//! A game's tag pairs.

/// Names and values, in the order of their file. Names are compared without regard to case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tags(Vec<(String, String)>);

impl Tags {
    /// The tags that every new game has before its result. `players` are White and Black.
    pub fn roster(event: &str, round: u64, [white, black]: [String; 2]) -> Self {
        let mut tags = Self::default();
        tags.push("Event", event);
        tags.push("Site", "?");
        tags.push("Date", "????.??.??");
        tags.push("Round", round);
        tags.push("White", white);
        tags.push("Black", black);
        tags
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.index_of(name).map(|index| self.0[index].1.as_str())
    }

    /// Changes the value of a tag, or adds the tag.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        match self.index_of(name) {
            Some(index) => self.0[index].1 = value.to_string(),
            None => self.push(name, value),
        }
    }

    /// Adds a tag, unless it has a value already.
    pub fn set_if_missing(&mut self, name: &str, value: impl ToString) {
        if self.get(name).is_none_or(str::is_empty) {
            self.set(name, value);
        }
    }

    /// Sets a tag and moves it after all others.
    pub fn set_last(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.set(name, value);
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Adds a tag, even beside one of the same name.
    pub(super) fn push(&mut self, name: &str, value: impl ToString) {
        self.0.push((name.into(), value.to_string()));
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|(own, _)| own.eq_ignore_ascii_case(name))
    }
}
