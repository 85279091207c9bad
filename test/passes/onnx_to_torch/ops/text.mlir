// RUN: unspool-opt %s --convert-onnx-to-torch --verify-torch | filecheck %s
// This file also has the cases of ngrams.py.

// CHECK-LABEL: @string_concat_broadcasts_before_the_call
// CHECK:       %[[SECOND:.*]] = torch.expand %{{.*}} shape [3] :
// CHECK:       torch.external %{{.*}}, %[[SECOND]] {unspool.kept = "unspool.string.concat"} :
func.func @string_concat_broadcasts_before_the_call(%a: tensor<3x!onnx.String>, %b: tensor<1x!onnx.String>) -> tensor<3x!onnx.String> {
  %y = "onnx.StringConcat"(%a, %b) : (tensor<3x!onnx.String>, tensor<1x!onnx.String>) -> tensor<3x!onnx.String>
  onnx.Return %y : tensor<3x!onnx.String>
}

// CHECK-LABEL: @string_split_gives_parts_and_counts
// CHECK:       torch.external %{{.*}} {unspool.kept = "unspool.string.split", delimiter = ",", most = 2 : i64} {{.*}} -> (tensor<3x?xi64>, tensor<3xi64>)
func.func @string_split_gives_parts_and_counts(%x: tensor<3x!onnx.String>) -> (tensor<3x?x!onnx.String>, tensor<3xi64>) {
  %y0, %y1 = "onnx.StringSplit"(%x) {delimiter = ",", maxsplit = 2 : si64} : (tensor<3x!onnx.String>) -> (tensor<3x?x!onnx.String>, tensor<3xi64>)
  onnx.Return %y0, %y1 : tensor<3x?x!onnx.String>, tensor<3xi64>
}

// CHECK-LABEL: @a_full_match_keeps_its_pattern
// CHECK-NEXT:  torch.external %{{.*}} {unspool.kept = "unspool.string.full_match", pattern = "a+"} : {{.*}} -> tensor<3xi1>
// CHECK-NEXT:  return
func.func @a_full_match_keeps_its_pattern(%x: tensor<3x!onnx.String>) -> tensor<3xi1> {
  %y = "onnx.RegexFullMatch"(%x) {pattern = "a+"} : (tensor<3x!onnx.String>) -> tensor<3xi1>
  onnx.Return %y : tensor<3xi1>
}

// CHECK-LABEL: @stopwords_go_before_the_case_changes
// CHECK:       %[[KEPT:.*]] = torch.external %{{.*}} {unspool.kept = "unspool.string.drop", ignore_case = true, words = ["the"]} :
// CHECK:       torch.external %[[KEPT]], %{{.*}} {unspool.kept = "unspool.string.upper"} :
func.func @stopwords_go_before_the_case_changes(%x: tensor<3x!onnx.String>) -> tensor<?x!onnx.String> {
  %y = "onnx.StringNormalizer"(%x) {stopwords = ["the"], case_change_action = "UPPER"} : (tensor<3x!onnx.String>) -> tensor<?x!onnx.String>
  onnx.Return %y : tensor<?x!onnx.String>
}

// CHECK-LABEL: @tokenizer_keeps_its_separators
// CHECK-NEXT:  torch.external %{{.*}} {unspool.kept = "unspool.string.tokenize", {{.*}} separators = [" "], shortest = 2 : i64} : {{.*}} -> tensor<3x?xi64>
// CHECK-NEXT:  return
func.func @tokenizer_keeps_its_separators(%x: tensor<3x!onnx.String>) -> tensor<3x?x!onnx.String> {
  %y = "onnx.Custom"(%x) {function_name = "Tokenizer", domain_name = "com.microsoft", separators = [" "], mincharnum = 2 : si64} : (tensor<3x!onnx.String>) -> tensor<3x?x!onnx.String>
  onnx.Return %y : tensor<3x?x!onnx.String>
}

// CHECK-LABEL: @a_signed_hash_has_the_same_bits
// CHECK:       %[[HASH:.*]] = torch.external %{{.*}} {unspool.kept = "unspool.string.murmur_hash", of_strings = true, seed = 7 : i64} :
// CHECK:       torch.bitcast %[[HASH]] dtype i32 :
func.func @a_signed_hash_has_the_same_bits(%x: tensor<3x!onnx.String>) -> tensor<3xi32> {
  %y = "onnx.Custom"(%x) {function_name = "MurmurHash3", domain_name = "com.microsoft", seed = 7 : si64, positive = 0 : si64} : (tensor<3x!onnx.String>) -> tensor<3xi32>
  onnx.Return %y : tensor<3xi32>
}

// CHECK-LABEL: @tf_idf_weighs_the_counts
// CHECK:       %[[COUNTS:.*]] = torch.index_put {{.*}} reduce "add" :
// CHECK:       %[[FOUND:.*]] = torch.slice %[[COUNTS]] starts [0, 0] sizes [1, 2]
// CHECK:       %[[WEIGHTS:.*]] = torch.constant dense<[2.000000e+00, 4.000000e+00]>
// CHECK:       torch.mul %[[FOUND]], %[[WEIGHTS]] :
func.func @tf_idf_weighs_the_counts(%x: tensor<1x6xi64>) -> tensor<1x2xf32> {
  %y = "onnx.TfIdfVectorizer"(%x) {
    mode = "TFIDF", min_gram_length = 1 : si64, max_gram_length = 1 : si64,
    max_skip_count = 0 : si64, ngram_counts = [0], ngram_indexes = [0, 1],
    pool_int64s = [3, 5], weights = [2.0 : f32, 4.0 : f32]
  } : (tensor<1x6xi64>) -> tensor<1x2xf32>
  onnx.Return %y : tensor<1x2xf32>
}
