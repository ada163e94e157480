"""Synthetic written answers to the first four reflections of text_classification.

Each point of a question has a few ways to be made, and in each way `{a|b}` is a choice of wording. Students
who draw from them make the same points with the same terms and numbers, as a real class does.
"""

import random
import re
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_TOKENS = [
    [
        "{A subword tokenizer|Subword tokenization|WordPiece|Splitting into subwords} {can|is able to|will} "
        "{break|split|cut|decompose} {rare|unseen|long medical|unknown} {words|terms} into "
        "{smaller|known|reusable|frequent} {pieces|parts|units}, {so|which means|and therefore} {nothing|no "
        "term|no word} {becomes|ends up as|is mapped to|turns into} UNK.",
        "{With|Using|In} a word {vocabulary|list|level model} {both terms|the two words|they} {would "
        "be|are|count as} {unrelated|unknown|separate entries}, {whereas|while|but} subwords "
        "{could|might|can} {share|reuse|have in common} {the suffix emia|a root such as kal|prefixes like "
        "hyper and hypo}.",
    ],
    [
        "{Here|In our output|In practice|Above} {this|it|that} {only partly works|works poorly|is half "
        "true|does not quite happen}, {because|since|as} hypokalemia is {split|chopped|broken} into "
        "{meaningless|odd|five arbitrary|tiny} {fragments|pieces|chunks}.",
        "{The|Our|This} tokenizer {was trained on|comes from|only saw} {general|everyday|ordinary} "
        "{English|text}, {and|so|hence} {the splits|its pieces|the cuts} {ignore|miss|do not follow} {the "
        "medical meaning|morphology|the Greek roots}.",
    ],
    [
        "{The batch has|There are|In total we get|Padding gives} {64000|32 x 2000} {positions|slots|cells} "
        "{but only|of which|and just} 3550 {are real|hold tokens|matter}, {so|meaning|hence} {about "
        "94%|roughly 94 percent|94.5%} {is padding|is wasted|are pads}.",
        "{About 94%|Nearly 95%|0.945} {is|would be|turns out to be} padding, {from|computed as|that is} {1 "
        "- 3550/64000|60450 out of 64000|31 x 1950 / 64000}.",
    ],
    [
        "{We could|One can|I would|A fix is to} {sort|group|bucket} {the notes|texts|examples} by length "
        "{before batching|first|so that batches are even}{| or truncate the long one|, which saves a lot}.",
        "{Truncating|Splitting|Chunking} {the long note|outliers|very long documents} {would|should|can} "
        "{cut|remove|avoid} {most of the waste|this|much of the padding}.",
    ],
    [
        "{Both drugs|The new names|The two medications|They} {are mapped to|become|show up as|collapse "
        "into} {the same|one|a single} {UNK token|unknown token|UNK id}, {so|and|thus} the "
        "{model|classifier|network} {cannot|can't|is unable to} {tell them apart|distinguish them|see the "
        "bleeding risk}.",
        "{It|The model} {just|only|simply} {sees|gets|reads} UNK, {which is|and that is} {dangerous|risky|a "
        "problem} {because|since|as} {a blood thinner|an anticoagulant|warfarin} {looks like|is treated "
        "like|equals} {a typo|a diabetes drug|any rare word}.",
    ],
    [
        "{To notice it|In production|After release|To detect this} {I would|we should|one could} "
        "{monitor|track|log|plot} {the UNK rate|the share of unknown tokens|out of vocabulary words} {over "
        "time|every week|per month|and retrain}.",
    ],
    [
        "{A sequence|Text|A sentence} {has|comes with|imposes} {a fixed|a natural|one linear|a total} "
        "order, {while|but|whereas} {nodes|graph vertices|atoms} {have none|can be permuted|have many "
        "neighbours}. {An example is|One such relation is|Consider|For instance} {negation and its target|a "
        "drug and its dose|a pronoun and its noun}, {which may be far apart|often words apart|as in denies "
        "chest pain}.",
    ],
]
_DATA = [
    [
        "{About|Roughly|Around|Almost} {90%|nine in ten|89 percent} of {my|the|our} reviews {exceed|go "
        "over|are above} {the limit|100 tokens|max_len}. {A larger|A higher|Raising the} limit "
        "{keeps|preserves|retains} more {information|context|text} {but|yet|although it} {is slower|costs "
        "memory|adds pads}.",
        "{Most|The majority of|Nearly all} reviews {get|are|end up} {truncated|cut off|shortened}, and {we "
        "trade|one balances|the choice weighs} {speed|training time|compute} {against|versus|for} "
        "{completeness|lost evidence|accuracy}.",
    ],
    [
        "{The end|The last part|The final section} {often|usually|typically} {holds|contains|lists|has} "
        "{the diagnosis|the medication|the follow up plan}, {which we would lose|and it would be dropped|so "
        "the label may be missed}.",
    ],
    [
        "{Always saying no|The trivial rule|That baseline|Predicting negative} {gets|reaches|scores|has} "
        "{98%|0.98|98 percent} {accuracy|right|correct} {while finding nobody|with zero recall|but is "
        "useless}.",
    ],
    [
        "{Out of|Among|For|With} 1000 {notes|patients|cases} {we get|there are|it flags} 18 "
        "{true|real|correct} and 98 false {positives|alarms|flags}, {so|giving|hence} {a PPV of|a precision "
        "of|only} {15.5%|about 16%|0.155}.",
        "{By Bayes|Using Bayes' rule|From the prevalence} {the precision|PPV|that share} {is|equals|comes "
        "to} {0.018 / 0.116|18/116|only 0.155}, {so|meaning|thus} most {flags|alerts|positives} are "
        "{false|wrong}.",
    ],
    [
        "{I would report|Better metrics are|We should give|I prefer} {precision and recall|sensitivity and "
        "PPV|the PR curve|F1 and AUPRC} {instead|here|for rare classes|at the chosen threshold}.",
    ],
    [
        "{The word|The token|Plain} not {appears|occurs|shows up} {often|frequently|a lot} in {both "
        "classes|good and bad reviews|either class}, and {its meaning|the sentiment|everything} {depends "
        "on|comes from|hinges on} {the next word|what it negates|context}. {Searching for|A query for|The "
        "keyword} {pneumonia|fracture|sepsis|cancer} {matches|hits|also finds} {no sign of it|ruled out "
        "cases|denied symptoms}, and {jargon like|abbreviations such as|shorthand like} {MI|SOB|CHF|HTN} "
        "{is missed|gets overlooked|never matches}.",
    ],
    [
        "{Clinical notes|Hospital text|Real records} {also need|require|must go through} "
        "{de-identification|removal of names|anonymisation}, {but|while|whereas} "
        "{removing|dropping|deleting} {stop words|numbers|punctuation} {would hurt|is harmful|does damage} "
        "{since|because|as} {negations vanish|doses matter|meaning changes}.",
    ],
]
_COUNTS = [
    [
        "{On raw counts|With counts|For plain bag of words} the {model|regression|classifier} "
        "{overfits|memorises the data|fits almost perfectly}, {while|but|whereas} TF-IDF {validates "
        "better|generalises better|reaches 0.94} {on held out data|in my run|by a small margin}.",
        "TF-IDF {improves|raises|lifts} {validation|the held out|our} AUROC {from 0.91 to 0.94|by about "
        "0.03|a little} and {shrinks|narrows|reduces} {the gap to training|overfitting|the train score}.",
    ],
    [
        "{It|The weighting|IDF} {downweights|shrinks|suppresses|penalises} {common|frequent|uninformative} "
        "{words|terms|tokens} and {normalises|rescales|evens out} {the length|each row|long documents}.",
    ],
    [
        "{However|But|Still} {we also|the experiment also|the vectorizer} {added|included|switched on} "
        "{bigrams|more features|word pairs}, {so|hence|therefore} {the effects are confounded|several "
        "things changed at once|an ablation is needed}.",
        "{The comparison|This|The setup} is {unfair|confounded|not controlled} {because|as|since} "
        "{bigrams|the vocabulary size|the scaling} {changed too|differs as well|is also new}.",
    ],
    [
        "{About|Around|Over|Some} {98%|98 percent|0.98} of {the entries|the matrix|all cells} {are zero|is "
        "empty|equal 0}. {A linear model|Logistic regression|A weighted sum} {adds up|combines|pools|uses} "
        "{many|thousands of|lots of} {weak|small|rare} {signals|cues|features}, {but|while|and} {a "
        "tree|each path|the forest} {checks|tests|looks at} {only 20|just a few|at most twenty} {words|of "
        "them|terms}.",
    ],
    [
        "{Yes|They would|Bigrams help}, {because|since|as} {not pneumonia|not heart|the negated pair} "
        "{is|becomes|forms} {its own|a separate|a distinct} {feature|column|token}. {They fail on|A hard "
        "case is|But take} {no history of asthma or COPD|denies any recent chest pain|mother, not patient, "
        "had gout}.",
    ],
    [
        "{5-grams|Long n-grams|Such features} {are|would be|get} {too rare|too many|extremely sparse} {to "
        "learn from|to estimate|for our data}, {and|so} {memory explodes|we would overfit|most occur once}.",
    ],
    [
        "{Counts|Bags of words|Simple features} {work|succeed|suffice} {because|since|as} {drug "
        "names|medical terms|a few keywords} are {very specific|highly informative|strong hints}, and "
        "{datasets are small|notes are repetitive|labels are scarce|doctors use templates}.",
    ],
]
_EMBEDDINGS = [
    [
        "{With one-hot|For one-hot vectors|In the one-hot case} {the words|both terms|the two} are "
        "{orthogonal|unrelated|independent}, {so|and|thus} cancer {is ignored|has no weight|contributes "
        "nothing}.",
        "One-hot {encoding|coding|input} {gives|yields|has} {cosine 0|zero similarity|no overlap}, and "
        "{nothing transfers|the note is missed|the model is blind to it}.",
    ],
    [
        "{Pretrained vectors|The embeddings|Their vectors} {have|show|reach} {a cosine of|similarity|about} "
        "0.69, {so|which lets|and so} {the model|the classifier|what was learned} {generalises|reacts "
        "similarly|carries over} {to cancer|in part|anyway}.",
    ],
    [
        "{Such a vector|Its embedding|That row} {gets|receives|sees} {only two|very few|hardly any} "
        "{updates|gradients|steps} and {stays|remains|is still} {random|noise|near its initial value}.",
        "{It|The vector} {barely moves|overfits those two notes|learns almost nothing} {during training|at "
        "all|from so little}.",
    ],
    [
        "{A remedy is to|We could|One can|I would} {use|start from|switch to} {pretrained "
        "vectors|subwords|a minimum count} {instead|for rare words|to fix this|and fine-tune}.",
    ],
    [
        "{The table|The embedding layer|It} {has|needs|holds} {1,920,000|1.92 million|15000 * 128} "
        "{parameters|weights|numbers} {versus|against|compared with} {15,001|15000 plus a bias|about 15k}, "
        "{so|hence|which means} {8000 labels|our data|so few examples} {invite overfitting|can be "
        "memorised|are not enough} {without regularisation|unless we pretrain|for it}.",
    ],
    [
        "{Stroke|Culture|Positive} {is close to|sits near|has neighbours like} {everyday words|its common "
        "sense|non medical terms}, and {metformin|the drug name|the other word} {is split up|has odd "
        "neighbours|is barely known}, {which|and this|so that} {could mislead|may confuse|would fool} {the "
        "model|a triage system|predictions}.",
    ],
    [
        "{I would|We should|It is better to} {use|take|try} {ClinicalBERT|clinical embeddings|a biomedical "
        "model} {or|and} {continue pretraining|fine-tune|train further} on {hospital notes|our own "
        "corpus|PubMed}.",
    ],
]
SUBJECTS = [_TOKENS, _DATA, _COUNTS, _EMBEDDINGS]
_SKIPPED_SHARE = 0.1


def popular_choice(rng: random.Random, options: Sequence[T]) -> T:
    """Return one of the options. The first is N times as likely as the Nth."""
    return rng.choices(options, [1 / rank for rank in range(1, len(options) + 1)])[0]


def written_answer(rng: random.Random, subject: int) -> str:
    """Return one student's answer: most of a subject's points, each in one of its wordings."""
    points = [popular_choice(rng, ways) for ways in SUBJECTS[subject] if rng.random() > _SKIPPED_SHARE]
    return re.sub(r"\{(.*?)\}", lambda choice: popular_choice(rng, choice[1].split("|")), " ".join(points))
