//! Syntax colours, worked out on another thread. Text is drawn plain until they arrive.

use crate::base::syntax::{Colours, Grammars};
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use tokio::sync::mpsc;

/// Colours go when this many newer ones have arrived since they were last drawn.
const CACHE_AGE: u64 = 64;

/// The colours of a [`Source`], by its key.
pub struct Highlighted(u64, Colours);

struct Entry {
    colours: Option<Arc<Colours>>,
    used_in: u64,
}

pub struct Highlighter {
    cache: RefCell<HashMap<u64, Entry>>,
    /// The thread and its grammars cost nothing until some code is shown.
    jobs: OnceCell<std::sync::mpsc::Sender<Source>>,
    results: mpsc::UnboundedSender<Highlighted>,
    generation: u64,
}

/// Code with its cache key, worked out once.
#[derive(Clone)]
pub struct Source {
    key: u64,
    language: String,
    code: Arc<str>,
}

impl Source {
    /// `language` is a name, a file extension or a file's name.
    pub fn new(language: &str, code: Arc<str>) -> Self {
        let mut hasher = DefaultHasher::new();
        (language, &code).hash(&mut hasher);
        Self {
            key: hasher.finish(),
            language: language.to_owned(),
            code,
        }
    }
}

impl Highlighter {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Highlighted>) {
        let (results, receiver) = mpsc::unbounded_channel();
        (
            Self {
                cache: RefCell::default(),
                jobs: OnceCell::new(),
                results,
                generation: 0,
            },
            receiver,
        )
    }

    /// Changes whenever colours arrive or the theme changes, so that cached lines are laid out
    /// again.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn outdate(&mut self) {
        self.generation += 1;
    }

    pub fn colours(&self, source: &Source) -> Option<Arc<Colours>> {
        let mut cache = self.cache.borrow_mut();
        let entry = cache.entry(source.key).or_insert_with(|| {
            let jobs = self.jobs.get_or_init(|| start(self.results.clone()));
            if jobs.send(source.clone()).is_err() {
                // The code is still readable without its colours.
                tracing::warn!("the highlighting thread has ended");
            }
            Entry {
                colours: None,
                used_in: 0,
            }
        });
        entry.used_in = self.generation();
        entry.colours.clone()
    }

    pub fn finished(&mut self, Highlighted(key, colours): Highlighted) {
        let cache = self.cache.get_mut();
        let used_in = self.generation;
        cache.insert(
            key,
            Entry {
                colours: Some(Arc::new(colours)),
                used_in,
            },
        );
        let latest_frame = cache
            .values()
            .filter(|entry| entry.colours.is_none())
            .map(|entry| entry.used_in)
            .min()
            .unwrap_or(used_in);
        cache.retain(|_, entry| entry.used_in + CACHE_AGE >= latest_frame);
        self.generation += 1;
    }
}

fn start(results: mpsc::UnboundedSender<Highlighted>) -> std::sync::mpsc::Sender<Source> {
    let (jobs, queue) = std::sync::mpsc::channel::<Source>();
    std::thread::spawn(move || {
        let grammars = Grammars::load();
        let mut waiting = Vec::new();
        // Newest first: it is the one on the screen. Either channel closes only when the app ends.
        while let Some(job) = waiting.pop().or_else(|| queue.recv().ok()) {
            let colours = grammars.highlight(&job.language, &job.code);
            if results.send(Highlighted(job.key, colours)).is_err() {
                break;
            }
            waiting.extend(queue.try_iter());
        }
    });
    jobs
}
