//! Words that carry a question but not its subject.
//!
//! Common words weigh little anyway. These lists matter for words such as "what", which are rare in the text.

use foldhash::HashSet;

use super::words::Splitter;

const LANGUAGES: [&str; 18] = [
    "a an the of in on at to for from by with as and or is are was were be been being do does did has have had what \
     which who whom whose when where why how can could should would will may might this that these those it its there \
     their they i we you my some any many much about into than",
    "der die das den dem des ein eine einer einen einem eines und oder ist sind war waren wird werden wurde wurden hat \
     haben hatte kann können in im an am auf aus bei mit nach von vom zu zum zur für als was wer wen wem wessen wie wo \
     wann warum welche welcher welches welchen welchem wofür womit wodurch woher viele viel ich man es sich gibt",
    "le la les l un une des du de d et ou est sont était a ont en dans sur pour par avec au aux que qu qui quoi quel \
     quelle quels quelles quand où comment pourquoi combien ce il elle on je se t",
    "el la los las un una de del y o es son era fue fueron ha han en con por para al a se que qué quién quiénes cuál \
     cuáles cuándo dónde cómo cuánto cuánta cuántos cuántas su lo",
    "il lo la i gli le un una di del della e è sono era ha in con per da a che chi cosa quale quali quando dove come \
     perché quanto quanti quante si",
    "o a os as um uma de do da dos das e é são foi em no na com por para que quem qual quais quando onde como porque \
     quanto quantos quantas se",
    "de het een van en of is zijn was werd in op met voor door wat wie welke welk wanneer waar waarom hoe hoeveel ik",
    "ce cine care când unde cum cât câte câți de la în pe cu și a al este sunt fost un o din pentru",
    "co kto który która które kiedy gdzie jak jaki jaka jakie dlaczego ile czy jest są w na z do i się",
    "ne nedir neden nasıl nerede kim kimdir hangi hangisi kaç zaman bir ve ile için mi mı",
    "что кто какой какая какое какие каком какого каких каков когда где как почему зачем сколько чем ли в на с по из к \
     о для и это был была было были",
    "τι ποιος ποια ποιο ποιοι ποιες ποιον πότε πού πώς γιατί πόσο πόσα πόσοι πόσες ο η το οι τα του της των την και σε \
     είναι ήταν από για με",
    "ما ماذا من متى أين كيف لماذا كم هل أي هو هي في على إلى عن التي الذي كان كانت",
    "क्या कौन किस किसने किसे कब कहाँ कहां कैसे क्यों कितने कितना कितनी है हैं था थी थे का की के में से को ने पर और",
    "gì nào ai đâu sao bao nhiêu khi là của và có được đã những các một trong",
    "什 么 麼 哪 谁 誰 怎 何 吗 嗎 呢 的 是 了 在 有 和 为 為 多 少 几 幾 个 個 些 如 样 樣",
    "何 誰 の は が を に で と か す ま",
    "무 엇 누 구 언 제 어 디 떻 왜 은 는 이 가 을 를 의 에 까",
];

/// The stop words among `words`, by the one language that has most of them.
///
/// So "die" and "war" keep their weight in English.
pub fn among(words: &[String]) -> HashSet<&str> {
    let mut splitter = Splitter::default();
    let in_language = |list: &&str| {
        let mut found = HashSet::default();
        splitter.split(list.as_bytes(), &mut |stop| {
            found.extend(words.iter().map(String::as_str).find(|word| word.as_bytes() == stop));
        });
        found
    };
    // Of equals the last is taken, and that should be English.
    LANGUAGES.iter().rev().map(in_language).max_by_key(HashSet::len).unwrap_or_default()
}
