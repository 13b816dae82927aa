// Number formatting in the page's language.

const language = document.documentElement.lang;

const localizeNumber = (text) => text.replace("-", "−").replace(".", language === "de" ? "," : ".");
const formatFixed = (value, digits = 4) => localizeNumber(value.toFixed(digits).replace("Infinity", "∞"));
const formatInteger = (value) => value.toLocaleString(language).replace("-", "−");
const formatPercent = (fraction) =>
  (fraction < 0.005 ? "<1" : formatFixed(100 * fraction, 0)) + (language === "de" ? "\u202f%" : "%");

/** Return `digits` significant digits, for values that `formatFixed` could round to zero. */
function formatSignificant(value, digits = 4) {
  const magnitude = Math.abs(value);
  if (magnitude === 0 || (magnitude >= 0.1 && magnitude < 1e6)) return formatFixed(value, digits);
  if (magnitude >= 1e-5 && magnitude < 0.1) return localizeNumber(String(Number(value.toPrecision(digits))));
  const [mantissa, exponent] = value.toExponential(digits - 1).split("e");
  const superscript = [...String(Number(exponent))].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻").join("");
  return `${Number(mantissa) === 1 ? "" : `${localizeNumber(mantissa)}·`}10${superscript}`;
}

/** Return exp(x) as text, unevaluated where it would overflow or underflow a float64. */
const formatExp = (x, digits = 4) =>
  Math.abs(x) < 700 ? formatSignificant(Math.exp(x), digits) : `exp(${formatFixed(x)})`;

/** Return the probability exp(-loss) as text. Four decimals would print a small one as 0. */
const formatProbability = (loss) => (loss < Math.log(1000) ? formatFixed(Math.exp(-loss)) : formatExp(-loss));

/** Return exp(-loss) with enough digits that its logarithm has the four decimals of `loss`. */
const formatPreciseProbability = (loss) => formatExp(-loss, 6);

const formatPerplexity = (loss) => (loss < Math.log(1e6) ? formatFixed(Math.exp(loss), 2) : formatExp(loss));

/** Return a number that follows an operator: in parentheses if it is negative. */
const formatOperand = (value, format = formatFixed) => (value < 0 ? `(${format(value)})` : format(value));
