// The Python that opens a profile. A file's name goes in only as a string literal, since a magic would expand it.

function literal(text: string): string {
  const escaped = [...text].map((character) => {
    const isPlain = character >= " " && character <= "~" && !'"\\'.includes(character);
    return isPlain ? character : `\\U${(character.codePointAt(0) ?? 0).toString(16).padStart(8, "0")}`;
  });
  return `"${escaped.join("")}"`;
}

function opening(source: string): string {
  return `%reload_ext tfprof_widgets\nimport tfprof_widgets as tw\npath = ${source}\n%tfprof $path -o profile`;
}

/** For a kernel that runs in the file's folder. The dot keeps `~` and `://` in a name from meaning anything. */
export function openFile(name: string): string {
  return opening(literal(`./${name}`));
}

export const OPEN_EXAMPLE = opening("tw.example_path()");
