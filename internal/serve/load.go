package serve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/repnode/repnode/node/agones"
)

const configFlag = "config"

func flagOf(key string) string { return strings.NewReplacer(".", "-", "_", "-").Replace(key) }

func variableOf(key string) string {
	return "REPNODE_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// AddFlags adds --config, and a flag for each key.
func AddFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.String(configFlag, "", "TOML `file` of settings")
	for _, s := range defaults().settings() {
		if _, isBool := s.value.(*bool); isBool {
			flags.Bool(flagOf(s.key), false, s.help)
		} else {
			flags.Var(&flagText{kind: kindOf(s.value).name}, flagOf(s.key), s.help)
		}
	}
}

// flagText leaves a flag to be read as an environment variable is.
type flagText struct{ kind, text string }

func (f *flagText) String() string { return f.text }
func (f *flagText) Type() string   { return f.kind }

// Set adds to a list, and replaces any other value.
func (f *flagText) Set(text string) error {
	if f.kind == kindOf(new([]string)).name && f.text != "" {
		text = f.text + "," + text
	}
	f.text = text
	return nil
}

// Load returns the defaults, overridden by the config file, then by the environment, then by the flags of
// AddFlags. An empty variable counts as none. A value that is overridden is not read, so it can be one that
// suits only another machine.
func Load(flags *pflag.FlagSet, getenv func(string) string) (*Config, error) {
	c := defaults()
	c.agonesPort = getenv(agones.PortVariable)
	for _, s := range c.settings() {
		var err error
		switch flag, text := flags.Lookup(flagOf(s.key)), getenv(variableOf(s.key)); {
		case flag.Changed:
			err = c.set(s, "--"+flag.Name, parse(s.value, flag.Value.String(), ""))
		case text != "":
			err = c.set(s, variableOf(s.key), parse(s.value, text, ""))
		case s.value == &c.GOMAXPROCS && getenv("GOMAXPROCS") != "": // which the runtime has obeyed
			c.sources[s.key] = "GOMAXPROCS"
		}
		if err != nil {
			return nil, err
		}
	}
	if file := cmp.Or(flags.Lookup(configFlag).Value.String(), getenv(variableOf(configFlag))); file != "" {
		if err := c.readFile(file); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Strays returns the names in an environment that look like settings, and are none. They are no error, since
// Kubernetes makes such names for a Service called repnode.
func Strays(environment []string) (names []string) {
	known := []string{variableOf(configFlag)}
	for _, s := range defaults().settings() {
		known = append(known, variableOf(s.key))
	}
	for _, variable := range environment {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, variableOf("")) && !slices.Contains(known, name) {
			names = append(names, name)
		}
	}
	return names
}

// set notes where a value came from, and judges it. Err is that of reading it.
func (c *Config) set(s setting, source string, err error) error {
	c.sources[s.key] = source
	return c.blame(s.key, cmp.Or(err, c.checkGiven(s), c.checkRanges()))
}

func (c *Config) given(key string) bool { return c.sources[key] != "" }

// blame puts a key, and where its value came from, in front of an error.
func (c *Config) blame(key string, err error) error {
	switch {
	case err == nil:
		return nil
	case c.given(key):
		return fmt.Errorf("%s: %s: %w", c.sources[key], key, err)
	default:
		return fmt.Errorf("%s: %w", key, err)
	}
}
