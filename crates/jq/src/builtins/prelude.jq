# Builtins that are inlined where they are called, so none may call itself. A program cannot see names that
# start with an underscore. A `$parameter` is a loop over the argument's outputs, the first one outermost.

def not: if . then false else true end;
def select(test): if test then . else empty end;
def map(change): [.[] | change];
def error($value): $value | error;
def halt_error: halt_error(5);
def debug: .;
def debug(message): (message | empty), .;
def stderr: .;
def input: first(inputs, error("break"));
def have_decnum: true;
def have_literal_numbers: true;

def nulls: select(_is("null"));
def booleans: select(_is("boolean"));
def numbers: select(_is("number"));
def strings: select(_is("string"));
def arrays: select(_is("array"));
def objects: select(_is("object"));
def iterables: select(_is("array") or _is("object"));
def scalars: select(_is("array") or _is("object") | not);
def values: select(_is("null") | not);
def normals: select(isnormal);
def finites: select(isfinite);

# Generators

def range($end): _range(0; $end);
def range($start; $end): _range($start; $end);
def range($start; $end; $step): _range($start; $end; $step);
def _counted($count; name; some; none):
  if $count < 0 then error("\(name) doesn't support negative count") elif $count == 0 then none else $count - 0 as $_ | some end;
def limit($count; outputs): _counted($count; "limit"; _limit($count; outputs); empty);
def skip($count; outputs): _counted($count; "skip"; _skip($count | floor; outputs); outputs);
def first: .[0];
def last: .[-1];
def last(outputs): reduce outputs as $output ([]; [$output]) | .[];
def nth($index): .[$index];
def nth($index; outputs):
  if $index >= 0 then first(skip($index; outputs)) else error("nth doesn't support negative indices") end;
def repeat(outputs): def again: outputs, again; again;
def while(test; step): def loop: select(test) | ., (step | loop); loop;
def until(test; step): def loop: if test then . else step | loop end; loop;
def recurse: ..;
def recurse(children): def visit: ., (children | visit); visit;
def recurse(children; test): recurse(children | select(test));

def isempty(outputs): first((outputs | false), true);
def any(outputs; test): first((outputs | select(test) | true), false);
def all(outputs; test): first((outputs | select(test | not) | false), true);
def any(test): any(.[]; test);
def all(test): all(.[]; test);
def any: any(.);
def all: all(.);
def IN(candidates): . as $wanted | any(candidates; . == $wanted);
def IN(sources; candidates): any(sources == candidates; .);
def in($container): . as $key | $container | has($key);
def inside($whole): . as $part | $whole | contains($part);

# Arrays and objects

def add: add(.[]);
def index($part): indices($part)[0];
def rindex($part): indices($part)[-1:][0];
def with_entries(change): [to_entries[] | change] | from_entries;
def walk(change): _walk_inside(change) | change;
def transpose: [range(map(length) | max // 0) as $column | map(.[$column])];
def combinations:
  def from($row): if $row >= length then [] else .[$row][] as $choice | [$choice] + from($row + 1) end;
  from(0);
def combinations(count): [. as $choices | range(count) | $choices] | combinations;
def INDEX(rows; key): reduce rows as $row ({}; reduce ($row | key | tostring) as $key (.; .[$key] = $row));
def INDEX(key): INDEX(.[]; key);
def JOIN($index; rows; key): rows | [., $index[key]];
def JOIN($index; rows; key; combine): JOIN($index; rows; key) | combine;
def JOIN($index; key): [JOIN($index; .[]; key)];

# Paths

def del(targets): delpaths([path(targets)]);
def paths(test): _descendants as [$path, $value] | select($value | test) | $path | select(length > 0);
def leaf_paths: paths(scalars);
def pick(targets): . as $whole | reduce path(targets) as $path (null; setpath($path; $whole | getpath($path)));

def fromstream(events):
  foreach events as $event ({};
    (if .complete then {} end)
    | if ($event | length) == 2
      then setpath(["value"] + $event[0]; $event[1]) | .complete = ($event[0] | length) == 0
      else .complete = ($event[0] | length) == 1 end;
    select(.complete).value);
def truncate_stream(events): . as $depth | null | events | select(.[0] | length > $depth) | .[0] |= .[$depth:];

# Strings

def trimstr($affix): ltrimstr($affix) | rtrimstr($affix);
def ascii: [.] | implode;
def @text: tostring;
def @json: tojson;
def @csv: format("csv");
def @tsv: format("tsv");
def @html: format("html");
def @uri: format("uri");
def @urid: format("urid");
def @sh: format("sh");
def @base64: format("base64");
def @base64d: format("base64d");
def @base32: format("base32");
def @base32d: format("base32d");

def scan($regex): _scan($regex; null);
def scan($regex; $flags): _scan($regex; $flags);
def split($regex; $flags): _split($regex; $flags);
def splits($regex): split($regex; null)[];
def splits($regex; $flags): split($regex; $flags)[];
def sub($regex; replacement): _sub($regex; null; replacement)[];
def sub($regex; replacement; $flags): _sub($regex; $flags; replacement)[];
def gsub($regex; replacement): _sub($regex; "g"; replacement)[];
def gsub($regex; replacement; $flags): _sub($regex; $flags + "g"; replacement)[];

# Time. The local zone is UTC.

def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def todateiso8601: todate;
def fromdate: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime;
def fromdateiso8601: fromdate;
def localtime: gmtime;
