package patch_test

import (
	"fmt"
	"testing"

	"github.com/pedalion/pedalion/internal/engine/document"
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
		containers := make([]any, size)
		for i := range containers {
			containers[i] = map[string]any{"name": fmt.Sprint("c", i), "image": "web:1"}
		}
		object := map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": map[string]any{"containers": containers}}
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
