package patch_test

import (
	"fmt"
	"testing"

	"github.com/pedalion/pedalion/internal/engine/document"
	"github.com/pedalion/pedalion/internal/engine/jmespath"
	"github.com/pedalion/pedalion/internal/engine/patch"
)

// BenchmarkMerge gives every container a default, adds a sidecar, and computes the reply.
func BenchmarkMerge(b *testing.B) {
	overlay, _ := document.DecodeString(`{"spec": {"containers": [
		{"(name)": "*", "securityContext": {"+(runAsNonRoot)": true}}, {"name": "proxy", "image": "proxy:1"}]}}`)
	m, errs := patch.CompileMerge(overlay, root)
	if len(errs) > 0 {
		b.Fatal(errs)
	}
	for _, size := range []int{3, 30, 300} {
		object := podOf(size)
		b.Run(fmt.Sprint(size, " containers"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				merged, _, _ := m.Apply(object, nil)
				if len(patch.Diff(object, merged)) != size+1 {
					b.Fatal("the reply is not minimal")
				}
			}
		})
	}
}

// BenchmarkSeries merges once for each container, as a foreach does.
func BenchmarkSeries(b *testing.B) {
	overlay, _ := document.DecodeString(`{"spec": {"containers": [
		{"(name)": "{{ element.name }}", "image": "mirror/{{ element.image }}"}]}}`)
	m, errs := patch.CompileMerge(overlay, root)
	if len(errs) > 0 {
		b.Fatal(errs)
	}
	for _, size := range []int{30, 300} {
		object, scope := podOf(size), jmespath.MapScope{}
		b.Run(fmt.Sprint(size, " containers"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				merged, series := object, m.Series()
				for _, scope["element"] = range document.List(object, "spec", "containers") {
					merged, _, _ = series.Apply(merged, scope)
				}
				if len(patch.Diff(object, merged)) != size {
					b.Fatal("a container was left out")
				}
			}
		})
	}
}

func podOf(size int) map[string]any {
	containers := make([]any, size)
	for i := range containers {
		containers[i] = map[string]any{"name": fmt.Sprint("c", i), "image": "web:1"}
	}
	return map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": map[string]any{"containers": containers}}
}
