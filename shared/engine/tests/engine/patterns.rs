use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use crate::support::*;

fn matches(pattern: &str, text: &str) -> bool {
    let report = check(json!({"pattern": pattern}), json!(text));
    assert_ne!(report["errors"][0]["code"], "INVALID_SCHEMA", "{pattern}");
    report["valid"] == true
}

#[test]
fn patterns_mean_what_they_mean_in_javascript() {
    for (pattern, good, bad) in [
        (r"^\d+$", "42", "٤٢"),
        (r"^\w+$", "a_1", "é"),
        (r"^a$", "a", "a\n"),
        (r"^.$", "😀", "\n"),
        (r"^\p{Letter}{2,3}$", "éß", "é"),
        (r"^(?=.*[A-Z])(?=.*\d).{8,}$", "Passw0rd", "password1"),
        (r"^(?!\.)(?!.*\.\.)[\w.+-]+@[a-z.]+$", "a.b@c.de", "a..b@c.de"),
        (r"(?<![a-z]+)\d", "A1", "a1"),
        (r#"^(["']).*\1$"#, "'a'", "'a\""),
        (r"^(?<twice>a|b)\k<twice>$", "bb", "ab"),
        (r"^[\w-\.]+@([\w-]+\.)+[\w-]{2,4}$", "a-b.c@d.ef", "a b@d.ef"),
        (r"^[a-z\d-_]+$", "a-1_", "A"),
        (r"^\${[a-z]+}/{id}a{,2}$", "${a}/{id}a{,2}", "${a}/{id}aa"),
        (r"^[^\<\>]+$", "a", "<"),
        (r"^[[:alpha:]_]+[^]$", "a_b\n", "1a"),
        (r"^\ud83d\ude00[\u0020-\ud7ff\x09]\u{1F600}\cJ$", "😀\t😀\n", "😀😀😀\n"),
        (r"(?i)^select\s+\S+\s+[^a]é$", "SELECT * BÉ", "select * Aé"),
        (r"(?m)^a(?s:.)b$", "x\na\nb\ny", "xa\nb"),
        (r"\A\d{2,}\z", "123", "1"),
        (r"\bcat\b", "a cat.", "cats"),
        (r"^[^/\]]+\/\u0041$", "x/A", "]/A"),
        (r"^[\s\S]{0,5000}$", "a\nb", &"x".repeat(5001)),
        (r"(?i)^[a-c]+\w$", "aBcD", "xD"),
        (r"^(?:(a)|b)+\1$", "ab", "ba"),
        (r"^(?=(a|ab))\1b$", "ab", "abb"),
        (r"(?u)^\w+$", "é", "-"),
        (r"^(a+)+$", "aaaa", &format!("{}!", "a".repeat(5000))),
    ] {
        assert_eq!([matches(pattern, good), matches(pattern, bad)], [true, false], "{pattern}");
    }
}

#[test]
fn a_long_value_fits_an_ordinary_pattern() {
    let base64 = "QUJD".repeat(15_000);
    assert!(matches("^[A-Za-z0-9+/]*={0,2}$", &base64));
    assert!(matches("^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$", &base64));
    assert!(matches(r"\S", &base64));
    assert!(matches(r"(?=.*D)(?=.*J)", &base64));
    assert!(matches(r"^(.|\n)*$", &base64));
}

#[test]
fn what_is_no_pattern_is_refused() {
    for pattern in
        ["(", ")", "[a", "*a", "a**", "a{2,1}", "[b-a]", "\\", r"\q", r"\1", r"\k<a>", r"\p{Nothing}", "(?>a)", r"\u12"]
    {
        assert_eq!(check(json!({"pattern": pattern}), json!("a"))["errors"][0]["code"], "INVALID_SCHEMA", "{pattern}");
    }
}

fn patterns() -> impl Strategy<Value = String> {
    select(vec!["a", "b", ".", "[ab]", "[^a]", "^a", "b$", "é"]).prop_map(str::to_owned).prop_recursive(
        4,
        16,
        2,
        |inner| {
            let forms = [
                "XY",
                "(?:X|Y)",
                "(?:X)*",
                "(?:X)+Y",
                "(?:X)?Y",
                "(?:X){2}",
                "(?:X){1,2}?Y",
                "(?=X)Y",
                "(?!X)Y",
                "X(?<=a)Y",
                "^X$",
            ];
            (select(forms.to_vec()), inner.clone(), inner)
                .prop_map(|(form, x, y)| form.replace('X', &x).replace('Y', &y))
        },
    )
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn matching_agrees_with_a_backtracking_engine(pattern in patterns(), texts in proptest::collection::vec("[abé]{0,6}", 8)) {
        let oracle = fancy_regex::Regex::new(&pattern).unwrap();
        for text in texts {
            prop_assert_eq!(matches(&pattern, &text), oracle.is_match(&text).unwrap(), "{} on {}", pattern, text);
        }
    }
}
