package rep_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/schema"
)

type catalogued struct {
	Exact  exact
	Ranged ranged      `rep:"switch"`
	Pos    schema.Vec3 `rep:"position"`
	Yaw    float32     `rep:"angle"`
	Turn   schema.Quat
	Bags   map[string][]ranged
}

func sampleCatalog(t testing.TB) (*rep.Binding, *rep.Catalog, []byte) {
	class, err := rep.Describe(reflect.TypeFor[catalogued]())
	require.NoError(t, err)
	message, err := rep.DescribeMessage(reflect.TypeFor[exact]())
	require.NoError(t, err)
	c := &rep.Catalog{
		Classes: []*rep.Layout{class.Layout}, MaxObjectBytes: 100, MaxMessageBytes: 10,
		Messages: []rep.Message{{Layout: message.Layout, Delivery: rep.Bulk, ToNode: true}},
	}
	data, err := json.Marshal(c)
	require.NoError(t, err)
	return class, c, data
}

func TestCatalogSurvivesJSON(t *testing.T) {
	_, want, data := sampleCatalog(t)
	got, err := rep.ParseCatalog(data)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func catalogWith(field string) []byte {
	return fmt.Appendf(nil, `{"maxObjectBytes":9,"maxMessageBytes":9,"classes":[{"name":"C","fields":[{"name":"F",%s}]}]}`, field)
}

func TestCatalogThatMakesNoSenseIsRefused(t *testing.T) {
	for why, data := range map[string][]byte{
		"unexpected end":   []byte(`{`),
		"size limits":      []byte(`{}`),
		"is null":          []byte(`{"maxObjectBytes":9,"maxMessageBytes":9,"messages":[{}]}`),
		`"pointer"`:        catalogWith(`"kind":"pointer"`),
		`"friends"`:        catalogWith(`"kind":"bool","when":"friends"`),
		"9 parts":          catalogWith(`"kind":"float32","count":9`),
		"step=0":           catalogWith(`"kind":"stepped","count":1`),
		"rising range":     catalogWith(`"kind":"int","min":1`),
		"bits=0":           catalogWith(`"kind":"rotation"`),
		"have this name":   []byte(`{"maxObjectBytes":9,"maxMessageBytes":9,"classes":[{"name":"C"},{"name":"C"}]}`),
		"8192 classes":     []byte(`{"maxObjectBytes":9,"maxMessageBytes":9,"classes":[` + strings.Repeat("{},", rep.MaxTypes) + `{}]}`),
		"1048576 values":   []byte(`{"classes":[{"fields":[` + strings.Repeat("{},", 2<<20)),
		"needs an element": catalogWith(`"kind":"list"`),
	} {
		_, err := rep.ParseCatalog(data)
		require.ErrorContains(t, err, why)
	}
}
