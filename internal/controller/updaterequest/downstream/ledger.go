package downstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// LedgerName is the name of the ledger's ConfigMap, in the manager's namespace.
const LedgerName = "pedalion-generated-kinds"

// Ledger remembers which kinds have been generated. Once a policy is gone nothing else tells where to look for its
// objects, short of listing every kind in the cluster. Losing it can leave objects behind, but never delete one.
type Ledger struct {
	client client.Client
	name   client.ObjectKey

	mu      sync.Mutex
	entered map[schema.GroupKind]bool
}

// NewLedger returns the ledger that is kept in namespace. The client must not read from a cache.
func NewLedger(direct client.Client, namespace string) *Ledger {
	return &Ledger{
		client: direct, name: client.ObjectKey{Namespace: namespace, Name: LedgerName}, entered: map[schema.GroupKind]bool{},
	}
}

// Enter records a kind. It is called before an object of that kind is written.
func (l *Ledger) Enter(ctx context.Context, kind schema.GroupKind) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entered[kind] {
		return nil
	}
	if err := l.store(ctx, kind); err != nil {
		return fmt.Errorf("recording the kind %s in ConfigMap %s: %w", kind, LedgerName, err)
	}
	l.entered[kind] = true
	return nil
}

func (l *Ledger) store(ctx context.Context, kind schema.GroupKind) error {
	ledger := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: l.name.Namespace, Name: l.name.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, l.client, ledger, func() error {
		ledger.Data = labels.Merge(ledger.Data, labels.Set{kind.String(): ""})
		return nil
	})
	return err
}

// Kinds returns the kinds that have been generated, in order.
func (l *Ledger) Kinds(ctx context.Context) ([]schema.GroupKind, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var ledger corev1.ConfigMap
	if err := l.client.Get(ctx, l.name, &ledger); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading ConfigMap %s: %w", LedgerName, err)
	}
	// What someone took out of the ConfigMap is entered again on its next use.
	clear(l.entered)
	var kinds []schema.GroupKind
	for _, key := range slices.Sorted(maps.Keys(ledger.Data)) {
		kinds = append(kinds, schema.ParseGroupKind(key))
		l.entered[schema.ParseGroupKind(key)] = true
	}
	return kinds, nil
}
