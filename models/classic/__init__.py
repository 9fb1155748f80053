"""The well-known methods, as recipes. Each one's libraries are imported only when it is used."""

RECIPES = {
    "xgboost": "boosting:Xgboost",
    "doc2vec": "doc2vec:Doc2Vec",
    "word-net": "text_networks:WordNet",
    "char-cnn": "text_networks:CharCnn",
    "lstm": "text_networks:Lstm",
    "naive-bayes": "linear:NaiveBayes",
    "svm": "linear:Svm",
    "mobilenet": "picture:Mobilenet",
}
