package downstream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// LedgerName is the name of the ledger's ConfigMap, in the manager's namespace.
const LedgerName = "pedalion-generated-kinds"

// Ledger remembers which kinds have been generated. Once a policy is gone nothing else tells where to look for its
// objects, short of listing every kind in the cluster. Losing the ledger can leave objects behind, but never delete one.
type Ledger struct {
	configMaps corev1client.ConfigMapInterface

	mu      sync.Mutex
	entered map[schema.GroupKind]bool
}

// NewLedger returns the ledger that is kept among configMaps.
func NewLedger(configMaps corev1client.ConfigMapInterface) *Ledger {
	return &Ledger{configMaps: configMaps, entered: map[schema.GroupKind]bool{}}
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
	ledger, err := l.configMaps.Get(ctx, LedgerName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		ledger = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: LedgerName}, Data: map[string]string{kind.String(): ""}}
		_, err = l.configMaps.Create(ctx, ledger, metav1.CreateOptions{})
		return err
	}
	if err != nil {
		return err
	}
	if _, present := ledger.Data[kind.String()]; present {
		return nil
	}
	data := map[string]string{kind.String(): ""}
	maps.Copy(data, ledger.Data)
	ledger.Data = data
	_, err = l.configMaps.Update(ctx, ledger, metav1.UpdateOptions{})
	return err
}

// Kinds returns the kinds that have been generated, in order.
func (l *Ledger) Kinds(ctx context.Context) ([]schema.GroupKind, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ledger, err := l.configMaps.Get(ctx, LedgerName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		ledger, err = &corev1.ConfigMap{}, nil
	}
	if err != nil {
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
