package serve

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 32 << 10 // finding a key's line takes a pass over the file
	maxKeyBytes  = 256      // no setting is within a table of so long a name
)

// document is a config file that is being read.
type document struct {
	*Config
	path  string
	lines map[string]int // by key
}

func (c *Config) readFile(path string) error {
	data, err := readText(path)
	if err != nil {
		return err
	}
	d := document{c, path, linesOf(data)}
	var table map[string]any
	err = toml.Unmarshal(data, &table)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		return d.syntaxError(data, syntax)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return d.readTable("", table)
}

// readText returns a file in UTF-8, whichever byte order mark it has.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d bytes for a config", path, maxFileBytes)
	}
	return data, err
}

// syntaxError names the key as it stands on the line, since the parser may not have got as far as that.
func (d document) syntaxError(data []byte, err *toml.DecodeError) error {
	line, _ := err.Position()
	problem := strings.TrimPrefix(err.Error(), "toml: ")
	if lines := bytes.Split(data, []byte("\n")); line <= len(lines) {
		if key, _, ok := bytes.Cut(lines[line-1], []byte("=")); ok {
			problem = printable(string(bytes.TrimSpace(key))) + ": " + problem
		}
		if bytes.ContainsRune(lines[line-1], '\u00a0') {
			problem += " (the line has a no-break space, as text from a web page can)"
		}
		if bytes.ContainsRune(lines[line-1], '\\') {
			problem += ` (put a Windows path in single quotes, as in 'C:\keys')`
		}
	}
	return fmt.Errorf("%s:%d: %s", d.path, line, problem)
}

func printable(key string) string {
	if quoted := fmt.Sprintf("%+.80q", key); len(quoted) != len(key)+2 {
		return quoted
	}
	return key
}

// linesOf returns the line on which each key and table first stands.
func linesOf(data []byte) map[string]int {
	var parser unstable.Parser
	lines, table := map[string]int{}, ""
	var note func(prefix string, n *unstable.Node) string
	note = func(prefix string, n *unstable.Node) string {
		for parts := n.Key(); len(prefix) < maxKeyBytes && parts.Next(); prefix += "." {
			if prefix += string(parts.Node().Data); lines[prefix] == 0 {
				lines[prefix] = parser.Shape(parts.Node().Raw).Start.Line
			}
		}
		if n.Kind == unstable.KeyValue && n.Value().Kind == unstable.InlineTable {
			for inner := n.Value().Children(); inner.Next(); {
				note(prefix, inner.Node())
			}
		}
		return prefix
	}
	for parser.Reset(data); parser.NextExpression(); {
		if n := parser.Expression(); n.Kind == unstable.KeyValue {
			note(table, n)
		} else {
			table = note("", n)
		}
	}
	return lines
}

func (d document) readTable(prefix string, table map[string]any) error {
	all := d.settings()
	inOrder := func(a, b string) int { return d.lines[prefix+a] - d.lines[prefix+b] }
	for _, name := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(table))), inOrder) {
		key := prefix + name
		source := fmt.Sprintf("%s:%d", d.path, d.lines[key])
		inner, isTable := table[name].(map[string]any)
		var err error
		switch i := slices.IndexFunc(all, func(s setting) bool { return s.key == key }); {
		case d.given(key): // by a flag or a variable
		case i >= 0:
			err = d.set(all[i], source, d.assign(all[i].value, table[name]))
		case !slices.Contains(namesIn(all, prefix), "["+name+"]"):
			err = fmt.Errorf("%s: unknown key %s: %s", source, printable(key), suggest(all, prefix, name))
		case !isTable:
			err = fmt.Errorf("%s: %s: it must be a table, as in [%s]", source, key, key)
		default:
			err = d.readTable(key+".", inner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// namesIn returns the keys of a table, and its tables in brackets.
func namesIn(all []setting, prefix string) (names []string) {
	for _, s := range all {
		name, inside := strings.CutPrefix(s.key, prefix)
		if table, _, nested := strings.Cut(name, "."); nested {
			name = "[" + table + "]"
		}
		if inside && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func suggest(all []setting, prefix, name string) string {
	if prefix != "" && slices.Contains(namesIn(all, ""), name) {
		return name + " goes above the first [table]"
	}
	return "here there can be " + strings.Join(namesIn(all, prefix), ", ")
}

// assign sets a value from one of TOML's, if that is of the right type.
func (d document) assign(value, from any) error {
	kind, wrong := kindOf(value), fmt.Errorf("it must be %s", kindOf(value).wanted)
	var text string
	var fits bool
	switch from := from.(type) {
	case bool:
		text, fits = strconv.FormatBool(from), kind.name == "bool"
	case int64:
		text, fits = strconv.FormatInt(from, 10), kind.name == "int" || kind.name == "number"
	case float64:
		text, fits = strconv.FormatFloat(from, 'g', -1, 64), kind.name == "number"
	case string:
		if text, fits = from, true; slices.Contains([]string{"bool", "int", "number"}, kind.name) {
			return fmt.Errorf("%w, without quotes", wrong)
		}
	case []any:
		fits = kind.name == "list"
		for _, element := range from {
			s, isString := element.(string)
			text, fits = text+","+s, fits && isString
		}
	}
	if !fits {
		return wrong
	}
	return parse(value, text, filepath.Dir(d.path))
}
