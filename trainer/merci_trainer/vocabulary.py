"""The English that the off-topic filter knows. src/method/noise/vocabulary.ts has the same lists."""

# They say nothing of a topic.
COMMON_WORDS = """
    about above after again against all almost along already also although always among and another any anything are
    aren around because been before being below between both but can cannot could couldn did didn does doesn doing don
    done down during each either else enough even ever every few for from further had has have having hence her here
    him his how however instead into isn its itself just least less let like many may maybe might more most much must
    neither never nor not nothing now off once only onto other otherwise our out over own per perhaps quite rather
    really same shall she should since some something still such than that the their them then there therefore these
    they this those though through thus too under unless until upon very was wasn well were what when where whether
    which while who whose why will with within without won would yes yet you your one two three four five six seven
    eight nine ten first second third last next final
    able according actually add alright alternatively analyze answer anyway apply approach assume back base begin
    better break broken calculate carefully case change check clear combine come compare complex complicated compute
    concept conclude conclusion condition confirm confused consider consistent context continue correct define denote
    detail determine different difficult direct double due earlier easier easy efficient ensure entire error exact
    example explain fact find follow form found full general get give given goes going got handle help hmm hold idea
    identify ignore include incorrect indeed information initial inside involve keep know known large leave left
    likely line list long look made make mean method miss mistake move necessary need new note notice obtain okay
    order original pair part point possible previous probably problem proceed process proof prove provide question
    read reason recall remember represent require respect result right say see seem sense separate set show side sign
    similar simple simpler simplify small solution solve sometimes special start state step straightforward suggest
    suppose sure take thing think thought time tried true try understand use used using valid verify wait want way
    work write written wrong wrote
""".split()

# They belong to every topic.
SUBJECT_WORDS = """
    absolute algebra algorithm angle approximate argument arithmetic array assumption asymptote axis bijection binary
    binomial boolean bound calculus circle coefficient column combinatorics commutative congruent conjecture conjugate
    constant constraint contradiction converge convex coordinate cosine counterexample cube database decimal
    denominator derivative determinant diagonal digit dimension discriminant distributive divide divisible divisor
    eigenvalue eliminate equal equate equation equivalent estimate evaluate expand expansion exponent expression
    factor factorial finite formula fraction function geometric graph identity imaginary index induction inequality
    infinite integer integral interval invariant inverse iterate lemma linear logarithm loop magnitude mathematics
    matrix maximum median minimum modular modulo multiple multiply negative number numerator parallel parameter parity
    percent permutation perpendicular pigeonhole polar polygon polynomial positive prime principle probability product
    proportion quadratic query quotient radius ratio rational rearrange reciprocal recurrence recursion remainder
    rewrite root sequence series sine slope square subset substitute subtract sum symmetry tangent term theorem theory
    total triangle trigonometry value variable vector vertex zero
""".split()
