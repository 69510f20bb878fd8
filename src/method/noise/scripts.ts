/** ISO 15924 codes of Unicode 17's scripts. JavaScript can test a letter for a script, but cannot name it. */
const CODES = `
  Adlm Aghb Ahom Arab Armi Armn Avst Bali Bamu Bass Batk Beng Berf Bhks Bopo Brah Brai Bugi Buhd Cakm Cans Cari Cham
  Cher Chrs Copt Cpmn Cprt Cyrl Deva Diak Dogr Dsrt Dupl Egyp Elba Elym Ethi Gara Geor Glag Gong Gonm Goth Gran Gujr
  Gukh Guru Hang Hano Hatr Hebr Hluw Hmng Hmnp Hung Ital Java Kali Kawi Khar Khmr Khoj Kits Knda Krai Kthi Lana Laoo
  Lepc Limb Lina Linb Lisu Lyci Lydi Mahj Maka Mand Mani Marc Medf Mend Merc Mero Mlym Modi Mong Mroo Mtei Mult Mymr
  Nagm Nand Narb Nbat Newa Nkoo Nshu Ogam Olck Onao Orkh Orya Osge Osma Ougr Palm Pauc Perm Phag Phli Phlp Phnx Plrd
  Prti Rjng Rohg Runr Samr Sarb Saur Sgnw Shaw Shrd Sidd Sidt Sind Sinh Sogd Sogo Sora Soyo Sund Sunu Sylo Syrc Tagb
  Takr Tale Talu Taml Tang Tavt Tayo Telu Tfng Tglg Thaa Thai Tibt Tirh Tnsa Todr Tols Toto Tutg Ugar Vaii Vith Wara
  Wcho Xpeo Xsux Yezi Yiii Zanb`;

const NEVER_FOREIGN = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Common}\p{sc=Inherited}]/u;
const HAN_OR_KANA = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;

const scriptByLetter = new Map<string, string>();

function inScript(letter: string, code: string): boolean {
  try {
    return new RegExp(`\\p{sc=${code}}`, "u").test(letter);
  } catch {
    // An engine with an older Unicode does not know the newest scripts.
    return false;
  }
}

/** A letter's script code, or null for Latin, Greek and script-neutral letters. Han and the kana are one script. */
export function foreignScriptOf(letter: string): string | null {
  if (NEVER_FOREIGN.test(letter)) return null;
  if (HAN_OR_KANA.test(letter)) return "Hani";
  let script = scriptByLetter.get(letter);
  if (script === undefined) {
    script = CODES.match(/\w+/g)?.find((code) => inScript(letter, code)) ?? "Zzzz";
    scriptByLetter.set(letter, script);
  }
  return script;
}
