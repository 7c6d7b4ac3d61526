//! Parts of a request that the change does not reach, as the two of them show with no plan.

use super::contents::Contents;
use super::definitions::Definition;
use super::findings::Suspect;
use super::statements::ChangedFile;
use super::wording::Wording;
use crate::base::msg;
use crate::evidence::tokens;

/// A request with one of these may want a function for the library's users, and leave its name open.
const ASKS_FOR_FUNCTION: &[&str] = &[
    "function",
    "functions",
    "method",
    "methods",
    "helper",
    "helpers",
    "constructor",
    "class",
    "type",
    "api",
    "variant",
    "variants",
    "accessor",
    "getter",
    "add",
    "adds",
    "new",
    "expose",
    "export",
    "provide",
    "introduce",
    "create",
    "implement",
    "添加",
    "新增",
    "增加",
    "函数",
    "方法",
];
/// A line with one of these only hands a name on.
const EXPORTS: [&str; 5] = ["exports", "export", "__all__", "import", "use"];
/// So many new functions are looked up.
const LIMIT: usize = 50;

pub fn find(request: &str, sources: &[ChangedFile], contents: &Contents) -> Vec<Suspect> {
    let wording = Wording::of(request);
    let mut found = Vec::from_iter(untouched(&wording, sources, contents));
    if !request.trim().is_empty() && !wording.says(ASKS_FOR_FUNCTION) {
        found.extend(unconnected(&wording, sources));
    }
    found
}

/// The request lists two functions, and the change and its tests have only one.
fn untouched(request: &Wording, sources: &[ChangedFile], contents: &Contents) -> Option<Suspect> {
    let is_defined = |name: &str| {
        let mut definitions = sources.iter().flat_map(|file| &file.definitions);
        definitions.any(|it| it.is_function && it.own_name() == name)
    };
    let is_changed = |name: &str| {
        let mut changed = sources.iter().flat_map(ChangedFile::changed_definitions);
        changed.any(|it| it.own_name() == name)
    };
    // A change to what both call can mend both, and the tests then name them.
    let is_absent = |name: &str| !contents.all_words().any(|words| words.has_name(name));
    let pairs = request.listed_together(is_defined).into_iter();
    let [_, name] = pairs
        .flat_map(|[one, other]| [[one, other], [other, one]])
        .find(|[one, other]| is_changed(one) && is_defined(other) && is_absent(other))?;
    let sign = msg!("suspect.untouched", name = name.to_owned());
    Some(Suspect::new(contents.at.clone(), sign))
}

/// The request wants other behaviour, and the change only brings a function that nothing calls.
fn unconnected(request: &Wording, sources: &[ChangedFile]) -> Option<Suspect> {
    let mut brought = Vec::new();
    for file in sources {
        for function in file.changed_definitions().filter(|it| it.is_function) {
            let name = function.own_name();
            let is_old = file.old_words.contains_key(name);
            if is_old || function.is_prescribed || request.says(&[&name.to_lowercase()]) {
                return None;
            }
            brought.push((file, function));
        }
    }
    brought.truncate(LIMIT);
    let (file, function) = brought
        .into_iter()
        .find(|(file, function)| function.is_public && !is_called(file, function, sources))?;
    let line = tokens::within(&file.tokens, &function.head).first()?.line;
    Some(Suspect::new(file.at(line), msg!("suspect.unconnected")))
}

fn is_called(home: &ChangedFile, function: &Definition, sources: &[ChangedFile]) -> bool {
    sources.iter().any(|file| {
        let lines = file.tokens.chunk_by(|one, next| one.line == next.line);
        let code = lines.filter(|line| !tokens::texts(line).any(|word| EXPORTS.contains(&word)));
        code.flatten().any(|token| {
            let is_itself = file.path == home.path && function.whole.contains(&token.start);
            token.text == function.own_name() && !is_itself && !file.is_test_code(token.start)
        })
    })
}
