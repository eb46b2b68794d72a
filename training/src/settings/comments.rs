//! Carries the comments in a settings file over to its next version.

use std::collections::HashMap;

use toml_edit::{Decor, DocumentMut, Item, RawString, Table};

use super::layers::plain_key;

/// The comments above a key or a table's heading, and those after it on its line.
#[derive(Default)]
struct Comments {
    above: Option<String>,
    after: Option<String>,
}

/// `new` with each comment of `old` at the same setting. Both are TOML.
pub fn with_comments_of(new: &str, old: &str) -> String {
    let (Ok(mut new), Ok(mut old)) = (new.parse::<DocumentMut>(), old.parse::<DocumentMut>())
    else {
        return new.into();
    };
    let mut found = HashMap::<String, Comments>::new();
    visit(old.as_table_mut(), "", &mut |key, decor| {
        let comments = found.entry(key.into()).or_default();
        comments.above = comments.above.take().or(comment(decor.prefix()));
        comments.after = comments.after.take().or(comment(decor.suffix()));
    });
    visit(new.as_table_mut(), "", &mut |key, decor| {
        let Some(comments) = found.get_mut(key) else { return };
        // Only a key or a heading has a line above it, and its value is visited after it.
        if let Some(above) = comments.above.take() {
            decor.set_prefix(above);
        }
        if decor.suffix().and_then(RawString::as_str) == Some("")
            && let Some(after) = comments.after.take()
        {
            decor.set_suffix(after);
        }
    });
    // The file's own heading is all that is left of one that was cut after it.
    if let Some(last) =
        comment(Some(old.trailing())).filter(|it| !new.to_string().contains(it.trim()))
    {
        new.set_trailing(format!("{}\n", last.trim_end()));
    }
    new.to_string()
}

fn comment(text: Option<&RawString>) -> Option<String> {
    text?.as_str().filter(|text| text.contains('#')).map(String::from)
}

/// Calls `found` with the dotted key and the surroundings of each heading, key and value.
fn visit(table: &mut Table, prefix: &str, found: &mut dyn FnMut(&str, &mut Decor)) {
    for (mut key, item) in table.iter_mut() {
        let name = plain_key(&format!("{prefix}{}", key.get()));
        match item {
            Item::Table(section) => {
                found(&name, section.decor_mut());
                visit(section, &format!("{name}."), found);
            }
            Item::Value(value) => {
                found(&name, key.leaf_decor_mut());
                found(&name, value.decor_mut());
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_stay_with_their_settings() {
        let new = "# Heading\nseed = 2\n\n[training]\nbatch = 32\nmuon = true\n";
        let old = "# Heading\nseed = 1 # lucky\n# Tuned\n[Training] # twice\n# Small\nBatch = 64 # fast\n# End";
        let expected = "# Heading\nseed = 2 # lucky\n# Tuned\n[training] # twice\n# Small\nbatch = 32 # fast\n\
            muon = true\n# End\n";
        assert_eq!(with_comments_of(new, old), expected);
        assert_eq!(with_comments_of(new, expected), expected);
        assert_eq!(with_comments_of(new, "# Heading"), new);
    }
}
