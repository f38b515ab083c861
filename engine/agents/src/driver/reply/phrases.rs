//! The phrases by which an answer to a poll chooses an option, weighs one, or turns one down.
//!
//! Those without `(?i)` are for text that has been folded to lower case.

use std::sync::LazyLock;

use regex::Regex;

macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident = $($part:literal)+) => {
        $(#[$doc])*
        pub(super) static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!($($part),+)).expect("the pattern is valid"));
    };
}

pattern! {
    /// What may stand between an option and its reason.
    BREAK = r#"(?i)[.!][*_`"”]*\s|[:,;)][*_`"”]*\s|[：，。]|\s[-–]+\s|\s?—|\s\(|\s(because|since)\s"#
}
pattern! {
    /// Where a sentence or a line begins.
    SENTENCE = r#"(?m)^[ \t]*(([-*+•]|\d+[.)])[ \t]+)?|[.!?][*_"”]*[ \t]+|。|,[ ]so[ ]"#
}
pattern! {
    DECLARATION = r"(?i)^[*_# ]*((so|therefore|thus|overall|in the end|on balance|all in all),? "
    r"|(after|having) (weigh|consider|compar)\w+ [\w ]{1,30}, )?[*_]*("
    r"i('ll|’ll| will)? (vote( for)?|choose|pick|go with)([*_]*:|[*_]* )"
    r"|i('m|’m| am) (voting( for)?|choosing|picking|going with)[*_]* "
    r"|(my )?(final )?(vote|choice|answer)( is( for)?:? | goes to |[*_ ]*[:：])"
    r")"
}
pattern! { NO_CHOICE = r"(?i)^\W*(against|neither|none|no|not|nothing|both|to abstain|abstain|pass)\b" }
pattern! { OPTION_WORD = r"(?i)^[*_# ]*(option|choice)[*_ ]*:? +" }
pattern! {
    /// After an option, these make it something that is weighed, and perhaps turned down.
    RESERVATION = r"n't\b|\?|\bno\W*(\W\W|[.!]|$)|\b(but|however|though|although|yet|if|unless|only|or|maybe|perhaps"
    r"|not|no (good|way)|nope|never|cannot|too|against|reject\w*|avoid|bad|poor|wrong|worse|worst|weak\w*"
    r"|overkill|unsuitable|heavy|slow|costly|expensive|risky|out|cons|pros"
    r"|except|nah|eliminated|disqualified|discarded|dropped|excluded|dismissed|declined|loses|loser|last place"
    r"|runner-up|second (best|choice|place)|unnecessary|excessive|bloated|(down|draw)(side|back)s?)\b"
    r"|[❌✗✘👎🚫⛔]|\b\d+(\.\d)? ?/ ?(5|10|100)\b"
}
pattern! {
    /// It turns down what it has just named.
    REJECTION = r"\bthe one (to|(i|we)('d| would)?) (avoid|reject|drop|rule out|skip)\b"
    r"|\b(i|we)('d| would| must)? (reject|oppose) (it|this|that)( one| option)?[.!]"
    r"|\bi('m| am) against (it|this|that)\b|(?m:^\W*(rejected|eliminated|ruled out|nah|nope)\b)"
}
pattern! {
    /// After "No,", these make it a way to agree.
    ASSENT = r"\bno (objections?|problems?|doubts?|concerns?)\b|\b(go ahead|ship it|i agree)\b"
}
pattern! {
    /// In a sentence that ends on another option, these show that it is not being chosen.
    CONTRAST = r"n't\b|\b(no|not|nothing|never|than|over|unlike|without|against|compared|versus|vs|of|from"
    r"|avoid\w*|later|if|when|once|until|can|could|as|like|beats|outweighs?|need\w*|requir\w+)\b"
}
pattern! {
    /// All that precedes an option in an answer that favours it, short of declaring a vote.
    PLAIN_BEFORE = r#"^[*_ ]*([-+•] |1[.)] |<(vote|choice|answer)>\s*|\$*\\?boxed\{(\\?text\{)?"#
    r#"|\{\s*["'](choice|vote|option|answer)["']\s*:\s*'?|(decision|verdict|recommendation)[*_]*:"#
    r"|the (answer|winner|best (choice|option)) is:? |(let's|we should) (go with|use) "
    r"|i('d| would|'ll| will)? (vote( for)?|choose|pick|prefer|recommend|favou?r|go (with|for)) "
    r#")( ?option)?[ *_`"“]*$"#
}
pattern! { PLAIN_END = r#"^[*_`"'”]*([ \r]*(\n|$)|[.!](\s|$)|\s*(\}|</)| (because|since) )"# }
pattern! { INSTEAD_OF = r#"^[*_`"”]*(, not|,? (over|rather than|instead of)) "# }
pattern! {
    /// After an option that opens the answer, these finish a sentence that favours it.
    PLAIN_AFTER = r#"^[*_`"”]* (wins|gets my vote|is (my (vote|choice|pick)"#
    r"|(the )?(better|best|right)( (choice|option|fit))?))( here| for us)?([.!]|$| (because|since) )"
}
pattern! { OWN_VOTE = r#"\b(i (vote( for)?|choose|pick)|my vote( is|:))( option)?[ *_`"“]*$"# }
pattern! { OBJECTION = r"\b(but|however|too|overkill)\b" }
pattern! { CONDITION = r"^\W*(but|if|unless|only|or|not|no|maybe|perhaps|provided|assuming|\w+ (said|says|wrote))\b" }
pattern! {
    /// It takes back what it said, or points to another option without naming it.
    REVERSAL = r"\b(second thoughts?|scratch that|chang\w+ my (mind|vote)|i take (that|it) back"
    r"|correction:|i meant\b|just kidding|i (must |will )?abstain|(vote|voting) against (it|this|that)"
    r"|(prefer|take|pick|choose|go with|vot\w+ for) the (other|latter|alternative|\S+ one)\b)"
}
pattern! {
    /// Before an option, these set it aside.
    DISMISSAL = r"(n't|\b(than|over|unlike|instead of|not|never|without|against))"
    r#"( (need|want|use|pick|choose|prefer|recommend))?( option)?[ *_`"“]*$"#
}
pattern! {
    /// Before an option, and after it, these speak for it.
    PRAISE_BEFORE = r"\b(vot(e|ing)( for| is| goes to)?|prefer|recommend\w*( is)?|choose|choice is"
    r"|answer is|pick( is)?|select|favou?r|suggest|(go|going|side|stick) (with|for)|opt for|use"
    r"|i('d| would)? (take|say|back|support)|lean\w* (to|towards?)|switch\w* to|make (it|that)"
    r#"|actually|wait|so|therefore|rather|instead)[,:]?( option)?[ *_`"“]*$"#
}
pattern! {
    PRAISE_AFTER = r#"^[*_`"”]* (wins|it is|instead\b|(gets|has) my vote|(fits|suits|works)( us)? be(tter|st)"#
    r"|(is|seems|would be|looks) (\w+ ){0,2}(better|best|right|winner|preferable|choice|pick|vote|way))"
}
pattern! { NOUN = r"^ \w" }
pattern! {
    /// What follows a name, and would not follow an article.
    VERB = r"^ (is|was|has|gets|wins|fits|suits|works|seems|looks|would|will|can|does|it|instead"
    r"|because|since|as|and|or|but|for|over|here|then|on|in|to|after)\b"
}
pattern! { JSON_FIELD = r#"(?i)"(choice|vote|reason)"\s*:\s*("(?:[^"\\]|\\.)*)("?)"# }
