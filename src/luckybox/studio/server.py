from luckybox.studio.serving import make_app as make_app
