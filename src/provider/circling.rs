//! Noticing a reply that says the same thing over and over, as small models can until they run out of time.

/// So much of the reply's end must be repeats, each of at most a quarter of it.
const WINDOW: usize = 4096;
/// The end is looked at whenever the reply has grown by this much.
const STRIDE: usize = 512;

/// `added` is how many bytes have just come.
pub fn goes_in_circles(reply: &str, added: usize) -> bool {
    let is_due = reply.len() / STRIDE != reply.len().saturating_sub(added) / STRIDE;
    let Some(end) = reply.as_bytes().last_chunk::<WINDOW>().filter(|_| is_due) else {
        return false;
    };
    (1..=WINDOW / 4).any(|period| end[period..] == end[..WINDOW - period])
}
