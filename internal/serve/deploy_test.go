package serve

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestWhatIsDeployedSetsOnlyKeysThatExist(t *testing.T) {
	for _, name := range []string{"deploy/repnode@.service", "deploy/fleet.yaml", "docs/operations.md"} {
		text, err := os.ReadFile("../../" + name)
		require.NoError(t, err)
		variables := regexp.MustCompile(`REPNODE_\w+`).FindAllString(string(text), -1)
		require.NotEmpty(t, variables)
		assert.Empty(t, Strays(variables), name)
	}
}

func TestTheFleetsSettingsLoadAndItsGraceOutlastsTheDrain(t *testing.T) {
	type pod struct {
		Seconds    int `yaml:"terminationGracePeriodSeconds"`
		Containers []struct {
			Env []struct{ Name, Value string }
		}
	}
	var fleet struct {
		Spec struct {
			Template struct {
				Spec struct{ Template struct{ Spec pod } }
			}
		}
	}
	text, err := os.ReadFile("../../deploy/fleet.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &fleet))
	spec := fleet.Spec.Template.Spec.Template.Spec
	var variables []string
	for _, v := range spec.Containers[0].Env {
		variables = append(variables, v.Name+"="+v.Value)
	}
	t.Chdir(t.TempDir())
	c, err := load(t, "", variables...)
	require.NoError(t, err)
	assert.Positive(t, c.Node.DrainTime)
	assert.Greater(t, time.Duration(spec.Seconds)*time.Second, c.Node.DrainTime+15*time.Second)
}
