use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::ThreadPool;

/// Work done and the time it took, added up over turns.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rate {
    pub work: f64,
    pub seconds: f64,
}

impl Rate {
    pub fn time(&mut self, work: impl FnOnce() -> Result<u64>) -> Result<()> {
        let start = Instant::now();
        self.work += work()? as f64;
        self.seconds += start.elapsed().as_secs_f64();
        Ok(())
    }

    /// Repeats the work that `prepare` gives each of the first `threads` threads, all at once.
    pub fn time_threads<W: FnMut() -> Result<u64>>(
        &mut self,
        pool: &ThreadPool,
        threads: usize,
        time: Duration,
        prepare: impl Fn(usize) -> Result<W> + Sync,
    ) -> Result<()> {
        let rates = pool.broadcast(|thread| -> Result<f64> {
            if thread.index() >= threads {
                return Ok(0.0);
            }
            let mut work = prepare(thread.index())?;
            let mut rate = Self::default();
            work()?;
            while rate.seconds <= time.as_secs_f64() {
                rate.time(&mut work)?;
            }
            Ok(rate.per_second())
        });
        self.work += rates.into_iter().sum::<Result<f64>>()? * time.as_secs_f64();
        self.seconds += time.as_secs_f64();
        Ok(())
    }

    pub fn per_second(self) -> f64 {
        self.work / self.seconds
    }
}
