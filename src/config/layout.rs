//! Edits to a TOML document that leave each comment beside what it is about.

use toml_edit::{Array, DocumentMut, RawString, Table, TableLike, Value};

fn text(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// A list as its items and the text around them, commas aside. There is one more gap than there are
/// items.
struct List {
    items: Vec<Value>,
    gaps: Vec<String>,
}

impl List {
    fn read(array: &Array) -> Self {
        let mut gaps = Vec::new();
        let mut after = "";
        for item in array {
            gaps.push(format!("{after}{}", text(item.decor().prefix())));
            after = text(item.decor().suffix());
        }
        gaps.push(format!("{after}{}", text(Some(array.trailing()))));
        Self {
            items: array.iter().cloned().collect(),
            gaps,
        }
    }

    /// An item on a line of its own takes that line with it, and no other.
    fn remove(&mut self, at: usize) {
        self.items.remove(at);
        let before = self.gaps.remove(at);
        let after = &mut self.gaps[at];
        match (before.rfind('\n'), after.find('\n')) {
            (Some(start), Some(end)) => after.replace_range(..end, &before[..start]),
            (None, Some(_)) => {}
            (None, None) if at == self.items.len() => {}
            (_, None) => *after = before,
        }
    }

    fn push(&mut self, item: &str) {
        let last = self.gaps.pop().unwrap_or_default();
        let new_line = self
            .gaps
            .iter()
            .rev()
            .find_map(|gap| Some(&gap[gap.rfind('\n')?..]));
        let (before, after) = match last.rfind('\n').map(|at| last.split_at(at)) {
            Some((comments, close)) => {
                (format!("{comments}{}", new_line.unwrap_or("\n    ")), close)
            }
            None if self.items.is_empty() => (last.clone(), last.as_str()),
            None => (new_line.unwrap_or(" ").to_owned(), last.as_str()),
        };
        self.gaps.extend([before, after.to_owned()]);
        self.items.push(item.into());
    }
}

/// `old` without the items that are not `wanted`, and with those that it lacks at its end.
pub fn keep_items(old: Option<&Array>, wanted: &[String]) -> Array {
    let mut array = old.cloned().unwrap_or_default();
    let mut list = List::read(&array);
    for at in (0..list.items.len()).rev() {
        if !wanted
            .iter()
            .any(|item| list.items[at].as_str() == Some(item))
        {
            list.remove(at);
        }
    }
    for item in wanted {
        if !list.items.iter().any(|known| known.as_str() == Some(item)) {
            list.push(item);
        }
    }
    let last = list.gaps.pop().unwrap_or_default();
    array.set_trailing_comma(array.trailing_comma() || (array.is_empty() && last.contains('\n')));
    array.set_trailing(last);
    array.clear();
    for (item, gap) in list.items.into_iter().zip(list.gaps) {
        array.push_formatted(item.decorated(gap, ""));
    }
    array
}

/// The keys that hold a value, not a table, in their order.
fn value_names(table: &dyn TableLike) -> Vec<String> {
    let values = table.iter().filter(|(_, item)| item.is_value());
    values.map(|(name, _)| name.to_owned()).collect()
}

/// A comment above a key may be about more than that key, so it passes to the next one.
pub fn remove(table: &mut dyn TableLike, key: &str) {
    let Some(removed) = table.key(key) else {
        return;
    };
    let above = text(removed.leaf_decor().prefix()).to_owned();
    let names = value_names(table);
    let next = names.iter().skip_while(|name| *name != key).nth(1);
    let heir = next.or(names.iter().rfind(|name| *name != key));
    if above.contains('#')
        && let Some(mut heir) = heir.and_then(|name| table.key_mut(name))
    {
        let prefix = above + text(heir.leaf_decor().prefix());
        heir.leaf_decor_mut().set_prefix(prefix);
    }
    table.remove(key);
}

/// Removes a top-level key. The comments above it stay, and a line with a comment of its own is
/// commented out.
pub fn switch_off(root: &mut Table, key: &str) {
    let names = value_names(root);
    let removed = root.remove_entry(key);
    let position = names.iter().position(|name| name == key);
    let (Some((old, item)), Some(at)) = (removed, position) else {
        return;
    };
    let mut kept = text(old.leaf_decor().prefix()).to_owned();
    if let Some(value) = item.as_value()
        && text(value.decor().suffix()).contains('#')
    {
        kept += &format!(
            "# {key} = {}\n",
            value.to_string().trim().replace('\n', "\n# ")
        );
    }
    if !kept.contains('#') {
        return;
    }
    if let Some(mut next) = names.get(at + 1).and_then(|name| root.key_mut(name)) {
        kept += text(next.leaf_decor().prefix());
        next.leaf_decor_mut().set_prefix(kept);
    } else if let Some(previous) = names[..at]
        .last()
        .and_then(|name| root.get_mut(name)?.as_value_mut())
    {
        let suffix = format!("{}\n{}", text(previous.decor().suffix()), kept.trim_end());
        previous.decor_mut().set_suffix(suffix);
    } else {
        let prefix = format!("{}{kept}", text(root.decor().prefix()));
        root.decor_mut().set_prefix(prefix);
    }
}

/// The comments above a table's header. They may be about the file, or about the table before.
pub struct Heading {
    position: isize,
    comments: String,
}

impl Heading {
    pub fn of(document: &DocumentMut, keys: &[&str]) -> Option<Self> {
        let mut table = document.as_table();
        for key in keys {
            table = table.get(key)?.as_table()?;
        }
        let comments = text(table.decor().prefix()).to_owned();
        let position = table.position().filter(|_| comments.contains('#'))?;
        Some(Self { position, comments })
    }

    /// Leaves the comments where they stood, once their table is gone.
    pub fn keep_in(self, document: &mut DocumentMut) {
        if let Some(next) = table_after(document.as_table_mut(), self.position) {
            let prefix = self.comments + text(next.decor().prefix());
            next.decor_mut().set_prefix(prefix);
        } else {
            let trailing = self.comments + text(Some(document.trailing()));
            document.set_trailing(trailing);
        }
    }
}

fn table_after(table: &mut Table, position: isize) -> Option<&mut Table> {
    if table.position().is_some_and(|own| own > position) {
        return Some(table);
    }
    table
        .iter_mut()
        .filter_map(|(_, item)| table_after(item.as_table_mut()?, position))
        .min_by_key(|table| table.position())
}
