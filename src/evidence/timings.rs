//! The figures that a benchmark prints, and how two sets of them compare.

use crate::base::{Message, msg, text};
use serde::{Deserialize, Serialize};

const FIGURES_LIMIT: usize = 30;
/// A smaller difference between two medians is taken for noise.
const CLEAR_RATIO: f64 = 1.1;
/// In seconds.
const UNITS: [(&[&str], f64); 5] = [
    (&["ps"], 1e-12),
    (&["ns", "nsec"], 1e-9),
    (&["us", "µs", "μs", "usec"], 1e-6),
    (&["ms", "msec"], 1e-3),
    (&["s", "sec", "secs", "seconds"], 1.0),
];
/// In the lines in which a tool reports on itself.
const PROGRESS: [&str; 7] = [
    "finished",
    "done in",
    "passed in",
    "warming up",
    "collecting",
    "warning",
    "range (",
];

/// In seconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub median: f64,
    pub least: f64,
    pub most: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// As the benchmark prints it. Absent for the time of the whole command.
    pub name: Option<String>,
    /// On each side.
    pub runs: usize,
    pub before: Spread,
    pub after: Spread,
}

/// What one run of a benchmark took, in seconds.
pub struct Timing {
    pub whole: f64,
    pub printed: Vec<(String, f64)>,
}

impl Spread {
    fn of(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        let middle = [(values.len().checked_sub(1)?) / 2, values.len() / 2];
        Some(Self {
            median: values[middle[0]].midpoint(values[middle[1]]),
            least: *values.first()?,
            most: *values.last()?,
        })
    }

    /// No run of it took as little as any of `other`, and the medians are well apart.
    fn is_clearly_above(self, other: Self) -> bool {
        self.least > other.most && self.median > other.median * CLEAR_RATIO
    }

    fn describe(self) -> String {
        let units = UNITS.iter().rev();
        let mut fitting = units.filter(|(_, size)| self.median >= *size);
        let (names, size) = fitting.next().unwrap_or(&UNITS[0]);
        let [median, least, most] = [self.median, self.least, self.most].map(|time| time / size);
        let digits = if median < 10.0 { 2 } else { 1 };
        format!(
            "{median:.digits$} {} ({least:.digits$} to {most:.digits$})",
            names[0]
        )
    }
}

impl Figure {
    fn is_faster(&self) -> bool {
        self.before.is_clearly_above(self.after)
    }

    fn is_slower(&self) -> bool {
        // Starting a process varies by this much on a busy machine.
        const JITTER: f64 = 0.05;
        let is_jitter = self.name.is_none() && self.after.median - self.before.median < JITTER;
        self.after.is_clearly_above(self.before) && !is_jitter
    }

    pub fn describe(&self) -> Message {
        let times = |one: Spread, other: Spread| format!("{:.1}", one.median / other.median);
        let change = if self.is_faster() {
            msg!("benchmark.faster", times = times(self.before, self.after))
        } else if self.is_slower() {
            msg!("benchmark.slower", times = times(self.after, self.before))
        } else {
            msg!("benchmark.same")
        };
        let name = match &self.name {
            Some(name) => Message::literal(name),
            None => msg!("benchmark.whole"),
        };
        msg!(
            "benchmark.figure",
            name = name,
            before = self.before.describe(),
            after = self.after.describe(),
            change = change
        )
    }
}

/// Those that every run printed, and last the whole command.
pub fn compare(before: &[Timing], after: &[Timing]) -> Vec<Figure> {
    let figure = |name: Option<&String>| {
        let value = |timing: &Timing| match name {
            Some(name) => Some(timing.printed.iter().find(|(own, _)| own == name)?.1),
            None => Some(timing.whole),
        };
        let spread = |side: &[Timing]| Spread::of(side.iter().map(value).collect::<Option<_>>()?);
        Some(Figure {
            name: name.cloned(),
            runs: after.len(),
            before: spread(before)?,
            after: spread(after)?,
        })
    };
    let printed = after.iter().take(1).flat_map(|timing| &timing.printed);
    let names = printed.map(|(name, _)| Some(name)).chain([None]);
    names.filter_map(figure).collect()
}

/// The one that says most, and whether it is clearly slower.
pub fn conclusion(figures: &[Figure]) -> Option<(&Figure, bool)> {
    // A harness that prints figures runs for a set time, so its own time says nothing.
    let telling = match figures {
        [printed @ .., _] if !printed.is_empty() => printed,
        _ => figures,
    };
    if let Some(slower) = telling.iter().find(|figure| figure.is_slower()) {
        return Some((slower, true));
    }
    let faster = telling.iter().find(|figure| figure.is_faster());
    Some((faster.or(telling.first())?, false))
}

/// Whether a file is part of what is measured with, as opposed to what is measured.
pub fn is_workload(path: &str) -> bool {
    let is_named = path.to_lowercase().split(['/', '_', '-', '.']).any(|word| {
        ["bench", "benches"].contains(&word)
            || word.ends_with("benchmark")
            || word.ends_with("benchmarks")
    });
    is_named || super::names::is_test_side(path)
}

fn unit(name: &str) -> Option<f64> {
    let name = name.split('/').next().unwrap_or(name);
    let name = name.trim_end_matches([',', '.', ')', ']', ';']);
    let (_, size) = UNITS.iter().find(|(names, _)| names.contains(&name))?;
    Some(*size)
}

fn number(word: &str) -> Option<f64> {
    let number: f64 = word
        .trim_start_matches(['[', '('])
        .replace(',', "")
        .parse()
        .ok()?;
    (number.is_finite() && number > 0.0).then_some(number)
}

/// Each time in `words`, with the place of its number.
fn times(words: &[&str]) -> Vec<(usize, f64)> {
    let mut times = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let (digits, name) = match word.find(char::is_alphabetic) {
            Some(end) => word.split_at(end),
            None => (*word, words.get(at + 1).copied().unwrap_or_default()),
        };
        match (number(digits), unit(name)) {
            (Some(count), _) if ["ops/sec", "ops/s"].contains(&name) => {
                times.push((at, 1.0 / count));
            }
            (Some(count), Some(size)) => times.push((at, count * size)),
            _ => {}
        }
    }
    times
}

/// Each line that gives a time or a rate, by the words before it.
pub fn printed_in(output: &str) -> Vec<(String, f64)> {
    let mut figures: Vec<(String, f64)> = Vec::new();
    let mut heading = "";
    // pytest-benchmark gives the unit once, above its table.
    let mut table_unit = None;
    for line in output.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let ["Name", "(time", "in", name, ..] = words[..] {
            table_unit = unit(name);
        }
        let lower = line.to_lowercase();
        if words.first() == Some(&"ok") || PROGRESS.iter().any(|sign| lower.contains(sign)) {
            continue;
        }
        let in_table = || Some((1, number(words.get(1)?)? * table_unit?));
        let (at, time) = match times(&words)[..] {
            // Criterion gives a bound on each side of its estimate.
            [(at, _), (_, estimate), _] if line.contains('[') => (at, estimate),
            [first, ..] => first,
            [] if let Some(row) = in_table() => row,
            [] => {
                heading = line.trim();
                continue;
            }
        };
        // A count of iterations differs from run to run.
        let named = words[..at]
            .iter()
            .filter(|word| word.contains(char::is_alphabetic));
        let mut name = named.copied().collect::<Vec<_>>().join(" ");
        if ["", "time:"].contains(&name.as_str()) {
            heading.clone_into(&mut name);
        }
        let name = text::headline(
            name.trim_end_matches(" time:")
                .trim_end_matches(" bench:")
                .trim_end_matches(':'),
            80,
        );
        let is_new = figures.iter().all(|(known, _)| *known != name);
        if !name.is_empty() && is_new && figures.len() < FIGURES_LIMIT {
            figures.push((name, time));
        }
    }
    figures
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_of_the_usual_harnesses_are_read() {
        for (output, name, nanoseconds) in [
            (
                "BenchmarkAdd-2 \t 9000\t 125.5 ns/op\nPASS\nok  \tsums\t1.2s\n",
                "BenchmarkAdd-2",
                125.5,
            ),
            (
                "  Finished `bench` in 0.05s\ntest add ... bench: 1,250 ns/iter (+/- 3)\n",
                "test add",
                1250.0,
            ),
            ("add    time:   [1.0 µs 2.0 µs 3.0 µs]\r\n", "add", 2000.0),
            (
                "a/long/name\n    time:   [1.0 ms 2.0 ms 3.0 ms]\n",
                "a/long/name",
                2e6,
            ),
            (
                "Name (time in us)  Min  Max\n-----\ntest_add  1.50 (1.0)  9.0\n",
                "test_add",
                1500.0,
            ),
            ("add x 1,000 ops/sec ±1% (90 runs sampled)\n", "add x", 1e6),
            ("load: 12ms\n", "load", 12e6),
        ] {
            let [(found, time)] = &printed_in(output)[..] else {
                panic!("{output}");
            };
            assert_eq!(
                (found.as_str(), (time * 1e10).round() / 10.0),
                (name, nanoseconds)
            );
        }
    }

    #[test]
    fn overlapping_runs_show_no_difference() {
        let side = |times: [f64; 3]| {
            times.map(|whole| Timing {
                whole,
                printed: Vec::new(),
            })
        };
        let before = side([1.0, 1.2, 2.1]);
        let told = |after| compare(&before, &side(after))[0].describe().in_english();
        assert!(told([2.0, 3.0, 3.0]).ends_with("no clear difference"));
        assert!(told([2.2, 3.0, 3.0]).ends_with("2.5 times as slow"));
        assert!(
            told([0.1, 0.3, 0.9])
                .contains("1.20 s (1.00 to 2.10) before, 300.0 ms (100.0 to 900.0) after")
        );
    }
}
