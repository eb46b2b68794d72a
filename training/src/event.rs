use sparring_metrics::Row;

/// What training has to tell the user.
#[derive(Debug)]
#[non_exhaustive]
pub enum TrainingEvent<'a> {
    Note(String),
    Warning(String),
    Metrics(&'a Row),
}

pub type Tell<'a> = &'a mut dyn FnMut(TrainingEvent<'_>);
