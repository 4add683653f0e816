//! Threads for long work, which the calling thread watches and can stop.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// What the workers and their watcher share.
#[derive(Default)]
pub struct Progress {
    done: AtomicUsize,
    stopped: AtomicBool,
}

impl Progress {
    /// Counts `steps` as done.
    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps, Relaxed);
    }

    /// Whether the result is no longer wanted.
    pub fn stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }
}

/// Runs `work` on `threads` threads, and meanwhile tells `watch` the steps done. An error from `watch`
/// asks the work to stop, and is returned.
///
/// The threads last for this call only. Rayon's global pool would hang in a forked process.
pub fn supervise<T: Send, E>(
    threads: usize,
    work: impl FnOnce(&Progress) -> T + Send,
    mut watch: impl FnMut(usize) -> Result<(), E>,
) -> Result<Result<T, E>, ThreadPoolBuildError> {
    let progress = &Progress::default();
    let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
    let (sender, receiver) = channel();
    let outcome = pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(work(progress))));
        loop {
            match receiver.recv_timeout(WATCH_INTERVAL) {
                Ok(result) => return Some(Ok(result)),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(error) = watch(progress.done.load(Relaxed)) {
                progress.stopped.store(true, Relaxed);
                return Some(Err(error));
            }
        }
    });
    Ok(outcome.expect("the scope passes on a worker's panic"))
}

#[cfg(test)]
mod tests {
    use super::supervise;

    #[test]
    fn an_error_from_the_watcher_stops_endless_work() {
        let work = |progress: &super::Progress| {
            while !progress.stopped() {
                progress.advance(1);
                std::thread::yield_now();
            }
        };
        let outcome = supervise(2, work, |done| if done > 0 { Err("stop") } else { Ok(()) });
        assert_eq!(outcome.unwrap(), Err("stop"));
    }
}
